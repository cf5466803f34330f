//! Internal to podvitals: Kubernetes watches as a source of observations.
