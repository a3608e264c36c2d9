# Virtual machines from Azure. See docs/providers/azure.md.
apiVersion: v1
kind: Secret
metadata:
  name: azure-login
stringData:
  # The tenant, appId and password that "az ad sp create-for-rbac" prints.
  AZURE_TENANT_ID: 00000000-0000-0000-0000-000000000000
  AZURE_CLIENT_ID: 00000000-0000-0000-0000-000000000000
  AZURE_CLIENT_SECRET: PASSWORD
---
apiVersion: billet.dev/v1alpha1
kind: Cloud
metadata:
  name: default
spec:
  credentialsRef: { name: azure-login }
  azure:
    subscriptionId: 00000000-0000-0000-0000-000000000000
    resourceGroup: billet
    location: westeurope
    virtualNetwork: billet
    # Leave this out if the network has another way to the operator, such as a NAT gateway or a peering.
    publicAddresses: true
