# Instances from Amazon EC2. See docs/providers/aws.md.
apiVersion: v1
kind: Secret
metadata:
  name: aws-keys
stringData:
  AWS_ACCESS_KEY_ID: ACCESS-KEY-ID
  AWS_SECRET_ACCESS_KEY: SECRET-ACCESS-KEY
---
apiVersion: billet.dev/v1alpha1
kind: Cloud
metadata:
  name: default
spec:
  credentialsRef: { name: aws-keys }
  aws:
    region: eu-west-1
    # Without these, every subnet of the region's default VPC is used.
    # vpcId: vpc-0123456789abcdef0
    # subnetIds: [subnet-0123456789abcdef0, subnet-0123456789abcdef1]
  # SSH is closed unless this lists your network.
  # sshCidrs: [192.0.2.0/24]
