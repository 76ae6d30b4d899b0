# The secret is not here. Make it first:
#   kubectl create secret generic gnista --from-file=secret=<(openssl rand -hex 32) --from-file=ui-token=<(openssl rand -hex 32)
apiVersion: v1
kind: ConfigMap
metadata:
  name: gnista
data:
  spark-defaults.conf: |
    spark.master                    spark://gnista-master-0.gnista-master:7077,gnista-master-1.gnista-master:7077,gnista-master-2.gnista-master:7077
    spark.authenticate              true
    spark.authenticate.secret.file  /run/gnista/secret
    spark.network.crypto.enabled    true
    spark.io.encryption.enabled     true
    spark.network.timeout           30s
    gnista.ui.host                  0.0.0.0
    gnista.ui.token.file            /run/gnista/ui-token
    gnista.log.format               json
