# A charm that writes a greeting to a file, and an application of one unit that runs it.
# It needs a Cloud named "default", which `billet dev` makes.
apiVersion: billet.dev/v1alpha1
kind: Charm
metadata:
  name: hello
spec:
  files:
    metadata.yaml: |
      name: hello
      summary: Says hello
    config.yaml: |
      options:
        greeting:
          type: string
          default: Hello
    hooks/install: |
      #!/bin/sh
      application-version-set 1.0
    hooks/config-changed: |
      #!/bin/sh
      set -e
      echo "$(config-get greeting) from $JUJU_UNIT_NAME" >greeting.txt
      status-set active "$(cat greeting.txt)"
    hooks/stop: |
      #!/bin/sh
      rm -f greeting.txt
---
apiVersion: billet.dev/v1alpha1
kind: Application
metadata:
  name: hello
spec:
  charmRef:
    name: hello
