# Hosts that you already have. See docs/providers/ssh.md. First store the key that logs in to them:
#
#   kubectl create secret generic ssh-login --from-file=ssh-privatekey=./id_ed25519
apiVersion: billet.dev/v1alpha1
kind: Cloud
metadata:
  name: default
spec:
  credentialsRef: { name: ssh-login }
  ssh:
    hosts:
      # hostKey is the content of /etc/ssh/ssh_host_ed25519_key.pub on that host.
      - address: 192.0.2.11
        user: ubuntu
        hostKey: ssh-ed25519 ReplaceThisWithTheKeyOfTheHost
        zone: rack-1
      - address: db1.example.com
        port: 2222
        user: root
        hostKey: ssh-ed25519 ReplaceThisWithTheKeyOfTheHost
        zone: rack-2
        tags: [ssd]
