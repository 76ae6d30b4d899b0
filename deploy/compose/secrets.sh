#!/bin/sh
# Makes each secret once, and writes the settings that hold one. The files are open to any user of
# the containers that mount their volume, since the images run under different ids.
set -eu
umask 022
cd /run/secrets
for file in gnista/secret ui/token connect/token minio/password grafana/password; do
  if [ ! -s "$file" ]; then
    od -An -N32 -tx1 /dev/urandom | tr -d ' \n' >"$file.new"
    mv "$file.new" "$file"
  fi
done
{
  cat /srv/compose/spark-defaults.conf
  echo "spark.hadoop.fs.s3a.secret.key $(cat minio/password)"
} >gnista/spark-defaults.conf.new
mv gnista/spark-defaults.conf.new gnista/spark-defaults.conf
