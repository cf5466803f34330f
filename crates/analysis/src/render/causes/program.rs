//! Programs that could not be run, in words.

use podvitals_model::observation::VolumeKind;
use podvitals_model::timeline::Finding;
use serde_json::json;

use super::call::{printable, volume};
use crate::causes::diagnosis::{Failure, ProgramError, is_library, path};
use crate::causes::mount::{Mounted, directory, file_name};
use crate::causes::start::{HiddenByMount, NotExecutable};
use crate::draft::{Evidence, Explanation};
use crate::lifecycle::Pod;

pub(super) fn explain(failure: &Failure, error: ProgramError) -> Explanation {
    let path = path(failure.call).unwrap_or("its program");
    let (whole, name) = (printable(path), printable(file_name(path)));
    match error {
        ProgramError::Missing if is_library(path) => Explanation::new(format!("the library {name} was not found"))
            .fix("Install the library in the `image`, or build the program against that image's libraries."),
        // The directory is only the last that was searched.
        ProgramError::Missing => {
            let command = if directory(path).ends_with("bin") { name } else { whole };
            Explanation::new(format!("the command {command} was not found"))
                .fix("Install it in the `image`, or correct `command`, `args` or the script, and check PATH.")
        }
        ProgramError::NotExecutable => not_executable(path, failure.mounted),
        ProgramError::NoInterpreter if path.ends_with('\r') => {
            Explanation::new(format!("the script has Windows line endings (CRLF), so its #! line names {whole}"))
                .fix("Save the script with LF line endings, as dos2unix does.")
        }
        ProgramError::NoInterpreter if name.starts_with("ld-") => {
            Explanation::new(format!("the program needs the loader {whole}, which the image lacks"))
                .fix("It was linked for another C library. Link it statically, or use an `image` with that library.")
        }
        ProgramError::NoInterpreter => Explanation::new(format!("the script's interpreter {whole} does not exist"))
            .fix("Install it in the `image`, or change the script's #! line to one that is there."),
        ProgramError::WrongFormat => Explanation::new(format!("the kernel cannot run {whole} (exec format error)")).fix(
            "Build the `image` for this node's architecture, or choose nodes by kubernetes.io/arch in nodeSelector. A \
             script needs a #! line.",
        ),
    }
}

fn not_executable(path: &str, mounted: Option<Mounted>) -> Explanation {
    let explanation = Explanation::new(format!("the file {} is not executable (permission denied)", printable(path)));
    let Some(mounted) = mounted else {
        return explanation
            .fix("Give it mode 0755 in the `image`, or run a script through its interpreter in `command`.");
    };
    let source = match mounted.volume.kind {
        VolumeKind::ConfigMap => "configMap",
        VolumeKind::Secret => "secret",
        VolumeKind::Projected => "projected",
        _ => {
            return explanation
                .fix(format!("Give it mode 0755, and check that {} is not mounted noexec.", volume(mounted)));
        }
    };
    explanation
        .fix(format!("Set defaultMode to 0755 in {}.", volume(mounted)))
        .patch_pod(json!({"volumes": [{"name": mounted.volume.name, source: {"defaultMode": 0o755}}]}))
}

impl Evidence for NotExecutable<'_> {
    fn explain(&self, _: &Pod, _: &Finding) -> Explanation {
        not_executable(self.command, self.mounted)
    }
}

impl Evidence for HiddenByMount<'_> {
    fn explain(&self, _: &Pod, _: &Finding) -> Explanation {
        let (command, volume) = (printable(self.command), volume(self.mounted));
        Explanation::new(format!("{volume} hides what the image has there, and does not hold {command}")).fix(
            "Give the volume another mountPath, or mount single files with subPath. If the command should come from \
             the volume, check its name there.",
        )
    }
}
