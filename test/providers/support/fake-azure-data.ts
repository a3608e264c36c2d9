export const SUBSCRIPTION = '00000000-0000-4000-8000-000000000001';
export const TENANT = '00000000-0000-4000-8000-000000000002';
export const CLIENT = '00000000-0000-4000-8000-000000000003';
export const LOCATION = 'westeurope';
export const GROUP = `/subscriptions/${SUBSCRIPTION}/resourceGroups/Fleet`;
export const NETWORK = `${GROUP}/providers/Microsoft.Network/virtualNetworks/main`;

function size(name: string, cores: number, memoryGb: number, more: Record<string, string> = {}, barred?: string[]) {
  const capabilities = {
    vCPUs: String(cores),
    MemoryGB: String(memoryGb),
    HyperVGenerations: 'V1,V2',
    CpuArchitectureType: 'x64',
    PremiumIO: 'True',
    ...more,
  };
  const restriction = {
    type: barred?.length ? 'Zone' : 'Location',
    values: [LOCATION],
    restrictionInfo: { locations: [LOCATION], ...(barred?.length && { zones: barred }) },
    reasonCode: 'NotAvailableForSubscription',
  };
  return {
    resourceType: 'virtualMachines',
    name,
    tier: 'Standard',
    locations: [LOCATION],
    locationInfo: [{ location: LOCATION, zones: ['3', '1', '2'] }],
    capabilities: Object.entries(capabilities).map(([name, value]) => ({ name, value })),
    restrictions: barred ? [restriction] : [],
  };
}

export const SKUS = [
  { resourceType: 'disks', name: 'Premium_LRS', locations: [LOCATION], restrictions: [] },
  size('Standard_B2ts_v2', 2, 1),
  size('Standard_D1_v2', 1, 3.5, { HyperVGenerations: 'V1' }),
  size('Standard_D2als_v6', 2, 4, {}, []),
  size('Standard_B2ls_v2', 2, 4),
  size('Standard_D2ls_v5', 2, 4),
  size('Standard_D2ps_v5', 2, 8, { CpuArchitectureType: 'Arm64', HyperVGenerations: 'V2' }),
  size('Standard_D4s_v5', 4, 16, {}, ['3']),
  size('Standard_NC6s_v3', 6, 112),
];

export const SUBNETS = Object.entries({ GatewaySubnet: '10.0.0.0/27', apps: '10.1.0.0/16', db: '10.2.0.0/16' }).map(
  ([name, addressPrefix]) => ({
    id: `${NETWORK}/subnets/${name}`,
    name,
    properties: { addressPrefix, delegations: [] },
  }),
);

export const API_VERSIONS: Record<string, string> = {
  virtualMachines: '2024-07-01',
  disks: '2024-03-02',
  networkInterfaces: '2024-05-01',
  publicIPAddresses: '2024-05-01',
  networkSecurityGroups: '2024-05-01',
  applicationSecurityGroups: '2024-05-01',
};
