apiVersion: v1
kind: Service
metadata:
  name: gleaner
  namespace: gleaner
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: gleaner
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: gleaner
  namespace: gleaner
spec:
  replicas: 3 # The same as `shard.replicas` in config.yaml.
  serviceName: gleaner
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: gleaner
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gleaner
    spec:
      serviceAccountName: gleaner
      containers:
        - name: netdata
          # A PLACEHOLDER: no image is published. docs/kubernetes.md shows how to build one from Netdata's.
          image: registry.invalid/replace-me/netdata-gleaner:latest
          env:
            # The ordinal at its end is the replica's shard.
            - name: HOSTNAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            # The daemon hands its environment on to the plugin.
            - name: GLEANER_HEALTH_ADDRESS
              value: "0.0.0.0:19998" # "[::]:19998" where pods have IPv6 addresses.
          ports:
            - name: health
              containerPort: 19998
          # The daemon starts its plugins only once it has opened its database, which can take minutes.
          startupProbe:
            httpGet: { path: /readyz, port: health }
            periodSeconds: 5
            failureThreshold: 120
          readinessProbe:
            httpGet: { path: /readyz, port: health }
            timeoutSeconds: 5
          # A restart takes the daemon along, so leave the daemon a minute to start a plugin that has ended.
          livenessProbe:
            httpGet: { path: /livez, port: health }
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests:
              cpu: 100m
              memory: 256Mi
          volumeMounts:
            - { name: config, mountPath: /etc/netdata/netdata.conf, subPath: netdata.conf }
            - { name: config, mountPath: /etc/netdata/gleaner.conf, subPath: gleaner.conf }
            - { name: config, mountPath: /etc/netdata/go.d.conf, subPath: go.d.conf }
            # A whole directory, since a `subPath` never sees an edit of the ConfigMap.
            - { name: pipelines, mountPath: /etc/netdata/gleaner/sd }
            - { name: data, mountPath: /var/lib/netdata, subPath: lib }
            - { name: data, mountPath: /var/cache/netdata, subPath: cache }
      volumes:
        - name: config
          configMap:
            name: gleaner
        - name: pipelines
          configMap:
            name: gleaner
            items:
              - { key: pods.conf, path: pods.conf }
              - { key: net_listeners.conf, path: net_listeners.conf }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 5Gi
