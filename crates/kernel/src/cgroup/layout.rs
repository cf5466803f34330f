//! How kubelet and the runtimes name cgroups.

use podvitals_model::{ContainerId, PodUid};

/// Whose cgroup a path is.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Owner {
    pub(crate) pod: PodUid,
    pub(crate) container: ContainerId,
    /// Whether its parent is its pod's cgroup. It is not when kubelet uses systemd and the runtime does not.
    pub(crate) is_in_pod: bool,
}

/// The container whose own cgroup is at `path`. One that a container made below its own has no owner.
pub(crate) fn owner(path: &str) -> Option<Owner> {
    let (mut names, mut is_among_pods) = (path.split('/'), false);
    let owner = loop {
        let name = names.next()?;
        if let Some((slice, container)) = name.split_once(':') {
            let container = container_id(container.rsplit(':').next()?)?;
            break Owner { pod: slice_uid(slice)?, container, is_in_pod: false };
        }
        let plain_uid = || name.strip_prefix("pod").filter(|_| is_among_pods).and_then(uid);
        if let Some(pod) = slice_uid(name).or_else(plain_uid) {
            break Owner { pod, container: container_id(names.next()?)?, is_in_pod: true };
        }
        is_among_pods |= name == "kubepods";
    };
    names.next().is_none().then_some(owner)
}

fn slice_uid(name: &str) -> Option<PodUid> {
    let (parents, digits) = name.strip_suffix(".slice")?.rsplit_once("-pod")?;
    parents.contains("kubepods").then(|| uid(digits))?
}

fn uid(text: &str) -> Option<PodUid> {
    let is_uid = text.len() >= 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit() || b"-_".contains(&byte));
    is_uid.then(|| PodUid::new(&text.replace('_', "-")))
}

fn container_id(name: &str) -> Option<ContainerId> {
    let name = name.strip_suffix(".scope").unwrap_or(name);
    let (runtime, id) = name.rsplit_once('-').unwrap_or(("", name));
    (id.len() == 64 && !runtime.ends_with("conmon")).then(|| ContainerId::parse(id))?
}

#[cfg(test)]
mod tests {
    use super::*;

    const UID: &str = "8dbc5577-d0e2-4706-8787-57d52c03ddf2";
    const ID: &str = "14011c7d92a9e513dfd69211da0413dbf319a5e45a02b354ba6e98e10272542d";

    fn owner_of(template: &str) -> Option<Owner> {
        let path = template.replace("U_D", &UID.replace('-', "_")).replace("UID", UID).replace("ID", ID);
        owner(&path.replace("NODE", &"ab".repeat(32)))
    }

    #[test]
    fn every_runtime_and_driver_gives_the_pod_and_the_container() {
        for template in [
            // containerd and k3s
            "/kubepods/burstable/podUID/ID",
            "/kubepods/podUID/ID",
            "kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-podU_D.slice/cri-containerd-ID.scope",
            "/kubepods.slice/kubepods-podU_D.slice/cri-containerd-ID.scope",
            // CRI-O
            "/kubepods/besteffort/podUID/crio-ID",
            "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-podU_D.slice/crio-ID.scope",
            // cri-dockerd
            "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-podU_D.slice/docker-ID.scope",
            // kind and minikube, from inside the node and from its host
            "/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-podU_D.slice/cri-containerd-ID.scope",
            "/system.slice/docker-NODE.scope/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-besteffort.slice/\
             kubelet-kubepods-besteffort-podU_D.slice/cri-containerd-ID.scope",
            "/docker/NODE/kubelet/kubepods/burstable/podUID/ID",
        ] {
            let expected = Owner { pod: PodUid::new(UID), container: ContainerId::parse(ID).unwrap(), is_in_pod: true };
            assert_eq!(owner_of(template), Some(expected), "{template}");
        }
    }

    #[test]
    fn mismatched_drivers_put_a_container_outside_its_pod() {
        let owner = owner_of("/system.slice/containerd.service/kubepods-burstable-podU_D.slice:cri-containerd:ID");
        assert_eq!(owner.map(|owner| (owner.pod, owner.is_in_pod)), Some((PodUid::new(UID), false)));
    }

    #[test]
    fn a_static_pod_goes_by_its_hash() {
        let hash = "0f".repeat(16);
        assert_eq!(owner_of(&format!("/kubepods/pod{hash}/ID")).unwrap().pod, PodUid::new(&hash));
    }

    #[test]
    fn other_cgroups_have_no_owner() {
        for template in [
            "",
            "/kubepods/burstable/podUID",
            "/kubepods/burstable/podUID/short",
            "/kubepods/burstable/podUID/crio-conmon-ID",
            "/kubepods.slice/kubepods-podU_D.slice/crio-conmon-ID.scope",
            "/kubepods.slice/kubepods-podU_D.slice/crio-ID.scope/container",
            "/kubepods/podUID/ID/kubepods/podUID/NODE",
            "/system.slice/docker-ID.scope",
            "/machine.slice/machine-libpod_pod_ID.slice/libpod-ID.scope",
            "/other/podUID/ID",
        ] {
            assert_eq!(owner_of(template), None, "{template}");
        }
    }
}
