# Servers from OpenStack. See docs/providers/openstack.md.
apiVersion: v1
kind: Secret
metadata:
  name: openstack-login
stringData:
  # The file that Horizon offers when it makes an application credential.
  clouds.yaml: |
    clouds:
      openstack:
        auth_type: v3applicationcredential
        auth:
          auth_url: https://keystone.example.com:5000/v3
          application_credential_id: ID
          application_credential_secret: SECRET
        region_name: RegionOne
---
apiVersion: billet.dev/v1alpha1
kind: Cloud
metadata:
  name: default
spec:
  credentialsRef: { name: openstack-login }
  openstack:
    network: private
    # Leave this out if instances need no floating IP.
    externalNetwork: public
    # Leave this out if the site labels its images with os_distro and os_version.
    images:
      - { base: ubuntu@24.04, image: ubuntu-24.04-server }
