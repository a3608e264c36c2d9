import { expect, test } from 'vitest';
import { readAccount } from '../../src/providers/openstack/clouds-yaml.js';

const FILE = `# As Horizon writes it.
clouds:
  openstack:
    auth:
      auth_url: https://keystone.example.com:5000
      application_credential_id: "423f19a4"
      application_credential_secret: "hunter2"
    region_name: "RegionOne"
    interface: "public"
    identity_api_version: 3
    auth_type: "v3applicationcredential"
`;

const read = (text: string, cloud?: string) => readAccount({ 'clouds.yaml': text }, { network: 'tenant', cloud });

test('an application credential is read the same with CRLF, a BOM, nulls, indentation or anchors', () => {
  const clean = read(FILE);
  expect(clean).toMatchObject({
    authUrl: 'https://keystone.example.com:5000',
    region: 'RegionOne',
    auth: { identity: { application_credential: { id: '423f19a4', secret: 'hunter2' } } },
  });
  expect(read(`\uFEFF${FILE.replaceAll('\n', '\r\n')}`)).toEqual(clean);
  expect(read(`${FILE}    cacert: null\n    verify:\n`)).toEqual(clean);
  expect(read(FILE.replace(/^#.*\n/, '').replace(/^(?=.)/gm, '  '))).toEqual(clean);
  expect(read(`${FILE.replace('openstack:', 'openstack: &site')}  copy:\n    <<: *site\n`, 'copy')).toEqual(clean);
});

test("a password that looks like a number stays text, and a project is in its user's domain by default", () => {
  const auth = 'auth_url: "http://k/v3", username: me, password: 0123e4, project_name: fleet, user_domain_name: Corp';
  expect(read(`clouds: {site: {auth: {${auth}}}}`).auth).toEqual({
    identity: {
      methods: ['password'],
      password: { user: { name: 'me', domain: { name: 'Corp' }, password: '0123e4' } },
    },
    scope: { project: { name: 'fleet', domain: { name: 'Corp' } } },
  });
});

test.each([
  [FILE.replace('"hunter2"', '"hunter2'), /not valid YAML at line \d+/],
  ['hunter2', /no entry under "clouds"/],
  [`${FILE}  other: {}\n`, /openstack\.cloud to one of its entries: openstack, other/],
  [FILE.replace('https://', ''), /clouds\.openstack\.auth\.auth_url: it must be the http or https URL/],
  [FILE.replace(/.*_secret.*\n/, ''), /has no application_credential_secret/],
  [FILE.replace('v3applicationcredential', 'v3oidcpassword'), /takes an application credential or a password/],
  [FILE.replace('"public"', 'Public'), /interface: it must be public, internal or admin/],
  [`${FILE}    verify: false\n`, /always verifies/],
  [`${FILE}    cacert: /home/me/ca.pem\n`, /put the content of that file in the Secret/],
])('a file that cannot be used says why, and quotes no secret (%#)', (text, why) => {
  expect(() => read(text)).toThrow(why);
  expect(() => read(text)).not.toThrow('hunter2');
});
