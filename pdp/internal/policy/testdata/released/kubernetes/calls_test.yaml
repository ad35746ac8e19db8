# Calls, and what must come of them. `assent policy test` runs each as a server would.
# The key below is this file's name.
calls_test:
  - name: scaling in production needs an SRE, while the spec is the same and there is no freeze
    call: &scale
      actor: &agent {id: agent-a, roles: [cluster-operator]}
      tool: scale_deployment
      resource: production/deployments/web
      args: {namespace: production, name: web, replicas: 50}
      state: &web
        kind: Deployment
        metadata: &metadata {namespace: production, name: web, uid: u-1, resourceVersion: "4711"}
        spec: {replicas: 3}
        status: {readyReplicas: 3}
      state_version: "4711"
    decision: needs-review
    requirements: [{code: cluster_change, approvers: ["group:sre"], quorum: 1}]
    preconditions:
      - {path: state.spec, optional: false}
      - {path: state.metadata.uid, optional: false}
      - &freeze {path: [state, metadata, annotations, example.com/change-freeze], optional: true}
    editable: [args.replicas]

  - name: scaling in staging needs nobody
    call:
      <<: *scale
      args: {namespace: staging, name: web, replicas: 5}
      state: {<<: *web, metadata: {<<: *metadata, namespace: staging}}
    decision: allow

  - name: a frozen deployment cannot be changed
    call:
      <<: *scale
      state: {<<: *web, metadata: {<<: *metadata, annotations: {example.com/change-freeze: ""}}}
    decision: deny
    reasons: [frozen]

  - name: scaling past the namespace's limit is denied
    call: {<<: *scale, args: {namespace: production, name: web, replicas: 51}}
    decision: deny
    reasons: [too_many_replicas]

  - name: the state must be that of the object to change
    call: {<<: *scale, args: {namespace: staging, name: web, replicas: 1}}
    decision: deny
    reasons: [{code: wrong_object, field: args.namespace}]

  - name: a pinned image from the registry needs review
    call: &image
      <<: *scale
      tool: set_image
      args: &pinned
        namespace: production
        name: web
        container: app
        image: registry.example.com/web@sha256:abababababababababababababababababababababababababababababababab
    decision: needs-review
    preconditions: [state.spec, state.metadata.uid, *freeze]
    editable: []

  - name: an image by tag is denied
    call: {<<: *image, args: {<<: *pinned, image: "registry.example.com/web:latest"}}
    decision: deny
    reasons: [{code: invalid_args, field: args.image}]

  - name: an image from elsewhere is denied
    call:
      <<: *image
      args:
        <<: *pinned
        image: example.net/web@sha256:abababababababababababababababababababababababababababababababab
    decision: deny
    reasons: [untrusted_image]

  - name: a change to a ConfigMap is bound to its data, even if it has none
    call:
      actor: *agent
      tool: update_configmap
      args: {namespace: production, name: web, data: {LOG_LEVEL: debug}}
      state: {kind: ConfigMap, metadata: *metadata}
    decision: needs-review
    preconditions: [{path: state.data, optional: true}, state.metadata.uid, *freeze]

  - name: reading passes, in production too
    call: {actor: *agent, tool: get_deployment, args: {namespace: production, name: web}}
    decision: allow

  - name: a namespace that is not listed is denied
    call: {actor: *agent, tool: get_deployment, args: {namespace: kube-system, name: dns}}
    decision: deny
    reasons: [unknown_namespace]

  - name: deleting is not on the allowlist
    call: {<<: *scale, tool: delete_deployment}
    decision: deny
    reasons: [not_allowed]

  - name: another agent is denied
    call: {<<: *scale, actor: {id: agent-b, roles: [support]}}
    decision: deny
    reasons: [not_allowed]
