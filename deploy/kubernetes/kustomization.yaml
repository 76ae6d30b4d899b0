apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [settings.yaml, master.yaml, worker.yaml]
images:
  - {name: gnista, newName: gnista, newTag: local} # put here where you have pushed it
