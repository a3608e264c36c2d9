import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import tseslint from 'typescript-eslint';

const core = ['kube', 'charm', 'protocol', 'api', 'providers', 'model', 'links', 'artifacts'];

/** What each folder of src/ may import, beside `platform`. docs/architecture.md explains the layers. */
const mayImport = {
  platform: [],
  kube: [],
  charm: [],
  protocol: [],
  api: ['kube/objects.js'],
  providers: ['api'],
  model: ['api', 'charm', 'protocol'],
  links: ['protocol'],
  artifacts: ['charm', 'protocol'],
  watch: ['kube', 'api', 'model'],
  controllers: core,
  gateway: core.filter((folder) => folder !== 'providers'),
  agent: ['protocol', 'charm'],
};

const folders = [...Object.keys(mayImport), 'operator', 'dev', 'cli'];

const layers = Object.entries(mayImport).map(([folder, allowed]) => ({
  files: [`src/${folder}/**`],
  rules: {
    'no-restricted-imports': [
      'error',
      {
        patterns: [
          {
            regex: `^(\\.\\./)+(?!(${[folder, 'platform', ...allowed].join('|')})(/|$))(${folders.join('|')})/`,
            message: `src/${folder} may import only: ${allowed.join(', ') || 'itself'}.`,
          },
          ...(folder === 'kube' ? [] : [{ group: ['@kubernetes/*'], message: 'Only src/kube talks to Kubernetes.' }]),
        ],
      },
    ],
  },
}));

export default defineConfig(
  globalIgnores(['dist', '.billet']),
  js.configs.recommended,
  tseslint.configs.recommended,
  { languageOptions: { globals: { process: 'readonly', console: 'readonly', URL: 'readonly' } } },
  {
    files: ['src/**/*.ts'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
      '@typescript-eslint/no-non-null-assertion': 'error',
      'no-restricted-syntax': [
        'error',
        {
          selector: "ImportDeclaration[source.value='zod'] > ImportSpecifier[imported.name='z']",
          message: 'Use `import * as z`, or the agent holds all of zod.',
        },
      ],
      // An async function that implements an async interface need not await.
      '@typescript-eslint/require-await': 'off',
    },
  },
  {
    files: ['test/**/*.ts'],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector: "ExpressionStatement > CallExpression[callee.object.name='fc'][callee.property.name='assert']",
          message: 'Await it, or the test ends before the property has been checked.',
        },
      ],
    },
  },
  layers,
);
