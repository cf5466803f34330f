//! Files that are missing, forbidden, read-only or out of space, in words.

use podvitals_model::observation::{Call, PodSpec, VolumeKind};
use podvitals_model::{Errno, units};
use serde_json::json;

use super::call::{could_not, printable, volume};
use crate::causes::diagnosis::{Failure, FileError, path};
use crate::causes::mount::{directory, is_under};
use crate::draft::Explanation;
use crate::render::amounts::Bytes;

/// Images keep nothing here that an emptyDir would hide.
const SCRATCH: [&str; 5] = ["/tmp", "/run", "/var/tmp", "/var/cache", "/var/log"];

pub(super) fn explain(pod: &PodSpec, failure: &Failure, error: FileError) -> Explanation {
    match error {
        FileError::Missing => missing(failure),
        FileError::NoToken => since(failure, "the service account's token is not mounted")
            .fix("Set automountServiceAccountToken to true, in the pod or its ServiceAccount.")
            .patch_pod(json!({"automountServiceAccountToken": true})),
        FileError::Denied => denied(pod, failure),
        FileError::ReadOnly => read_only(failure),
        FileError::NoSpace => no_space(pod, failure),
    }
}

fn since(failure: &Failure, reason: impl AsRef<str>) -> Explanation {
    Explanation::new(format!("{}, since {}", could_not(failure.call), reason.as_ref()))
}

fn missing(failure: &Failure) -> Explanation {
    match failure.mounted {
        _ if failure.call.call == Call::Create => since(failure, "its directory does not exist")
            .fix("Create the directory in the image or before the program starts, or mount a volume there."),
        Some(mounted) if mounted.is_projected() => since(failure, format!("{} has no such file", volume(mounted))).fix(
            "Add that key to the volume's source, or correct its `items` or the path that the program is given. The \
             mount also hides any file that the image has there.",
        ),
        Some(mounted) => since(failure, format!("{} has no such file", volume(mounted))).fix(
            "Check what should put the file in that volume, and the path that the program is given. The mount also \
             hides any file that the image has there.",
        ),
        None => since(failure, "it does not exist")
            .fix("Put the file in the image or mount it with volumeMounts, or correct the path in `args` or `env`."),
    }
}

fn denied(pod: &PodSpec, failure: &Failure) -> Explanation {
    let (user, spec) = (failure.call.user, failure.run.spec);
    let place = failure.mounted.map(|mounted| format!(" on {}", volume(mounted))).unwrap_or_default();
    let denied = since(failure, format!("permission is denied to user {user}{place}"));
    if user == 0 {
        return match &failure.call.capability {
            Some(_) => denied
                .fix(
                    "Without DAC_OVERRIDE, root is bound by file modes. Add it to securityContext.capabilities.add, \
                     or run as the file's owner.",
                )
                .patch_capability(spec, "DAC_OVERRIDE"),
            None => denied.fix(
                "Root is refused if DAC_OVERRIDE is dropped, by SELinux or AppArmor, or by an NFS export with \
                 root_squash. Check securityContext and the volume's export.",
            ),
        };
    }
    let Some(mounted) = failure.mounted else {
        return denied.fix(format!(
            "The path is in the image, where fsGroup does not apply. Give it to user {user} in the image, set \
             securityContext.runAsUser to its owner, or mount a volume there."
        ));
    };
    let takes_group = match mounted.volume.kind {
        VolumeKind::PersistentVolumeClaim => !mounted.mount.read_only,
        VolumeKind::HostPath | VolumeKind::Other => false,
        _ => true,
    };
    match pod.fs_group {
        // Only the owner may change a file's mode or times, whatever its group.
        None if takes_group && failure.call.errno == Errno::ACCES => denied
            .fix(format!(
                "Set the pod's securityContext.fsGroup to {user}, so that kubelet gives that group access to the \
                 volume."
            ))
            .patch_pod(json!({"securityContext": {"fsGroup": user}})),
        _ => denied.fix(format!(
            "{} Give the path to user {user}, as with chown in an init container, or set securityContext.runAsUser to \
             its owner.",
            if pod.fs_group.is_some() && takes_group {
                "fsGroup is set, and is not enough here."
            } else {
                "fsGroup does not help here."
            }
        )),
    }
}

fn read_only(failure: &Failure) -> Explanation {
    let (spec, path) = (failure.run.spec, path(failure.call).unwrap_or_default());
    match failure.mounted {
        Some(mounted) if mounted.is_projected() => since(failure, format!("{} is always read-only", volume(mounted)))
            .fix("Have it write elsewhere, or copy the files to an emptyDir in an init container and mount that."),
        Some(mounted) if mounted.mount.read_only => since(failure, format!("{} is mounted read-only", volume(mounted)))
            .fix("Set readOnly to false in that entry of volumeMounts, or have it write elsewhere.")
            .patch_container(spec, json!({"volumeMounts": [{"mountPath": mounted.mount.path, "readOnly": false}]})),
        Some(mounted) => since(failure, format!("{} is read-only", volume(mounted))).fix(
            "Check readOnly in the volume and its PersistentVolume, and the node's kernel log: a disk with errors is \
             remounted read-only.",
        ),
        None if is_under(path, "/proc") || is_under(path, "/sys") => {
            since(failure, "the kernel's settings are read-only in a container")
                .fix("Set it in the pod's securityContext.sysctls, or on the node.")
        }
        None if spec.read_only_root && path.starts_with('/') && !is_under(path, "/run/secrets") => {
            read_only_root(failure, path)
        }
        None => since(failure, "that filesystem is read-only").fix("Mount a writable volume where it writes."),
    }
}

fn read_only_root(failure: &Failure, path: &str) -> Explanation {
    let (spec, directory) = (failure.run.spec, directory(path));
    let explanation = since(failure, "its root filesystem is read-only");
    // A path that was masked or cut is no place to mount anything.
    let is_plain = directory.chars().all(|letter| letter.is_ascii_alphanumeric() || "/._-".contains(letter));
    if !is_plain || directory.contains("..") || !SCRATCH.iter().any(|scratch| is_under(directory, scratch)) {
        return explanation
            .fix(format!(
                "Set securityContext.readOnlyRootFilesystem to false, or have it write to a volume. An emptyDir at {}/ \
                 would hide the image's files there.",
                printable(directory)
            ))
            .patch_container(spec, json!({"securityContext": {"readOnlyRootFilesystem": false}}));
    }
    let name = volume_name(&spec.name, directory);
    explanation
        .fix(format!("Mount an emptyDir at {directory}, which lets readOnlyRootFilesystem stay on."))
        .patch_pod(json!({"volumes": [{"name": name, "emptyDir": {}}]}))
        .patch_container(spec, json!({"volumeMounts": [{"name": name, "mountPath": directory}]}))
}

/// A DNS label, such as `app-var-cache-nginx`.
fn volume_name(container: &str, directory: &str) -> String {
    let words = container.split('-').chain(directory.split(|letter: char| !letter.is_ascii_alphanumeric()));
    let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-").to_ascii_lowercase();
    name[name.ceil_char_boundary(name.len().saturating_sub(63))..].trim_start_matches('-').into()
}

fn no_space(pod: &PodSpec, failure: &Failure) -> Explanation {
    let (spec, path) = (failure.run.spec, path(failure.call).unwrap_or_default());
    let full = if failure.call.errno == Errno::DQUOT { "has no space left in its quota" } else { "has no space left" };
    let on_node = "Free space or inodes on the node's disk, and set resources.requests.ephemeral-storage so that the \
         pod goes where there is room.";
    let Some(mounted) = failure.mounted else {
        if is_under(path, "/dev/shm") {
            let name = volume_name(&spec.name, "/dev/shm");
            return since(failure, format!("/dev/shm {full}"))
                .fix(
                    "It has 64Mi by default. Mount an emptyDir with `medium: Memory` there, whose files count as \
                     memory.",
                )
                .patch_pod(json!({"volumes": [{"name": name, "emptyDir": {"medium": "Memory"}}]}))
                .patch_container(spec, json!({"volumeMounts": [{"name": name, "mountPath": "/dev/shm"}]}));
        }
        if path.starts_with('/') && !is_under(path, "/dev") {
            return since(failure, format!("the node's disk {full}")).fix(on_node);
        }
        return since(failure, format!("its device {full}")).fix("Find the full volume with `df` in the container.");
    };
    let explanation = since(failure, format!("{} {full}", volume(mounted)));
    let in_memory = pod.memory_volumes.iter().find(|volume| volume.name == mounted.volume.name);
    match (in_memory.map(|volume| volume.size_limit), mounted.volume.kind) {
        (Some(Some(size)), _) => {
            let doubled = json!({"medium": "Memory", "sizeLimit": units::quantity(size.saturating_mul(2))});
            explanation
                .fix(format!(
                    "Raise its sizeLimit of {}, or keep less in it. Its files count against the memory limit.",
                    Bytes(size)
                ))
                .patch_pod(json!({"volumes": [{"name": mounted.volume.name, "emptyDir": doubled}]}))
        }
        (Some(None), _) => explanation.fix("It is as large as the pod's memory limit. Raise that, or keep less in it."),
        (None, VolumeKind::PersistentVolumeClaim) => explanation.fix(
            "Raise spec.resources.requests.storage of the PersistentVolumeClaim, or delete files from the volume.",
        ),
        (None, VolumeKind::EmptyDir | VolumeKind::HostPath) => explanation.fix(on_node),
        (None, _) => explanation.fix("Enlarge the volume, or delete files from it."),
    }
}
