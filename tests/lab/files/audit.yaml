# The lab's own components use the admin's token, so this logs what pods ask for: podvitals' agent and hub.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: Metadata, userGroups: ["system:serviceaccounts"]}
