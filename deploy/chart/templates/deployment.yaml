{{- include "billet.check" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: billet
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "billet.selector" . | nindent 4 }}
    app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "billet.selector" . | nindent 6 }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  template:
    metadata:
      labels:
        {{- merge (include "billet.selector" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: billet
      # They would be named BILLET_…, as the operator's own settings are.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: operator
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - operator
            - --listen=:17070
            - --health-listen=:8081
            - --metrics-listen=:8080
            - --peer-address=[$(POD_IP)]:17070
            - --runtimes-dir=/opt/billet/runtimes
            - --cache-dir=/tmp
            - --system-namespace={{ .Release.Namespace }}
            - --log-level={{ .Values.logLevel }}
            {{- with .Values.gateway.address }}
            - {{ printf "--advertise-address=%s" . | quote }}
            {{- else }}
            - --advertise-service=billet-gateway
            {{- end }}
            {{- range $flag, $value := dict
              "watch-namespaces" (join "," .Values.watchNamespaces)
              "namespace-selector" .Values.namespaceSelector
              "allow-networks" (join "," .Values.allowNetworks)
              "ambient-identity-namespaces" (join "," .Values.ambientIdentityNamespaces)
              "charmhub-url" (ternary "off" .Values.charmhubUrl (kindIs "bool" .Values.charmhubUrl)) }}
            {{- if $value }}
            - {{ printf "--%s=%s" $flag $value | quote }}
            {{- end }}
            {{- end }}
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: { fieldPath: status.podIP }
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - { name: gateway, containerPort: 17070 }
            - { name: metrics, containerPort: 8080 }
            - { name: health, containerPort: 8081 }
          startupProbe:
            httpGet: { path: /healthz, port: health }
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: { path: /healthz, port: health }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: health }
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            # The cache of charms and resources.
            - { name: tmp, mountPath: /tmp }
            {{- with .Values.volumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - { name: tmp, emptyDir: {} }
        {{- with .Values.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "billet.selector" . | nindent 14 }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $field, $value := pick .Values "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: billet
  namespace: {{ .Release.Namespace | quote }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "billet.selector" . | nindent 6 }}
