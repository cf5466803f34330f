//! `manifest`: the plain manifest, with the caller's image. It is the same each time, and holds no secret.

use anyhow::Result;

use super::exit::Exit;
use super::screen;

/// The chart, as `cargo xtask manifest` renders it.
const TEMPLATE: &str = include_str!("../../../deploy/podvitals.yaml");
const TEMPLATE_IMAGE: &str = "localhost/podvitals:dev";
const DEVELOPER_ACCESS: &str = "app.kubernetes.io/component: access";

#[derive(clap::Args)]
pub struct Args {
    /// The image to run, with its tag or digest
    #[arg(long, value_name = "REF", value_parser = image_reference)]
    image: String,
    /// Also give the agent CAP_SYS_RESOURCE, which nodes older than Linux 5.11 need
    #[arg(long)]
    sys_resource: bool,
    /// The agent's SELinux type. OpenShift, RHEL and their like need `spc_t`
    #[arg(long, value_name = "TYPE", value_parser = selinux_type)]
    selinux_type: Option<String>,
    /// Leave out what lets developers ask with their own kubeconfig, which Kubernetes 1.29 refuses
    #[arg(long)]
    no_developer_access: bool,
}

pub(super) fn run(args: &Args) -> Result<Exit> {
    screen::print(&render(args)).map(|()| Exit::Answered)
}

fn image_reference(text: &str) -> Result<String, String> {
    let is_allowed = |character: char| character.is_ascii_alphanumeric() || "._-:/@".contains(character);
    if text.is_empty() || text.contains("://") || !text.chars().all(is_allowed) {
        return Err("expected REGISTRY/NAME:TAG or REGISTRY/NAME@DIGEST".to_owned());
    }
    Ok(text.to_owned())
}

fn selinux_type(text: &str) -> Result<String, &'static str> {
    let is_valid = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte));
    is_valid.then(|| text.into()).ok_or("expected a type such as spc_t")
}

fn render(args: &Args) -> String {
    let is_wanted = |object: &&str| !(args.no_developer_access && object.contains(DEVELOPER_ACCESS));
    let objects: String = TEMPLATE.split("---").skip(1).filter(is_wanted).flat_map(|object| ["---", object]).collect();
    let selinux = args.selinux_type.as_ref().map(|name| format!("\n        seLinuxOptions: {{type: {name:?}}}"));
    objects
        .replace("PERFMON]", if args.sys_resource { "PERFMON, SYS_RESOURCE]" } else { "PERFMON]" })
        .replace("runAsUser: 0", &format!("runAsUser: 0{}", selinux.unwrap_or_default()))
        .replace(TEMPLATE_IMAGE, &args.image)
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use serde_json::Value;

    use super::*;

    #[derive(Parser)]
    struct Flags {
        #[command(flatten)]
        args: Args,
    }

    fn objects(flag: Option<&str>) -> Vec<Value> {
        let text =
            render(&Flags::parse_from(["manifest", "--image=registry.test/podvitals:1"].into_iter().chain(flag)).args);
        assert!(!text.contains("PRIVATE KEY") && !text.contains(TEMPLATE_IMAGE), "{text}");
        serde_saphyr::from_multiple(&text).unwrap()
    }

    fn one<'a>(objects: &'a [Value], kind: &str) -> &'a Value {
        objects.iter().find(|object| object["kind"] == kind).unwrap()
    }

    #[test]
    fn the_agent_gets_the_image_and_only_the_capabilities_asked_for() {
        for (sys_resource, expected) in [(false, r#"["BPF","PERFMON"]"#), (true, r#"["BPF","PERFMON","SYS_RESOURCE"]"#)]
        {
            let objects = objects(sys_resource.then_some("--sys-resource"));
            let agent = &one(&objects, "DaemonSet")["spec"]["template"]["spec"]["containers"][0];
            assert_eq!(agent["image"], "registry.test/podvitals:1");
            assert_eq!(agent["securityContext"]["capabilities"]["add"].to_string(), expected);
        }
    }

    #[test]
    fn only_the_agent_gets_the_selinux_type() {
        for wanted in [None, Some("spc_t")] {
            let objects = objects(wanted.map(|_| "--selinux-type=spc_t"));
            let types = objects.iter().filter_map(|object| {
                let name = object["spec"]["template"]["spec"]["securityContext"]["seLinuxOptions"]["type"].as_str()?;
                Some((object["kind"].as_str()?, name))
            });
            assert_eq!(types.collect::<Vec<_>>(), Vec::from_iter(wanted.map(|name| ("DaemonSet", name))));
        }
        assert!(selinux_type("spc_t}\nx: {y").is_err());
    }

    #[test]
    fn the_admission_policy_and_the_rights_that_rest_on_it_go_together() {
        let (all, rest) = (objects(None), objects(Some("--no-developer-access")));
        one(&all, "ValidatingAdmissionPolicy");
        let text = Value::from(rest.clone()).to_string();
        assert!(!text.contains("admissionregistration") && !text.contains("system:authenticated"), "{text}");
        assert_eq!(one(&rest, "DaemonSet"), one(&all, "DaemonSet"));
    }

    #[test]
    fn text_that_is_no_image_reference_is_refused() {
        for text in ["", "a b", "a\"\nb: c", "https://registry.test/podvitals"] {
            assert!(image_reference(text).is_err(), "{text:?}");
        }
        assert!(image_reference("registry.test:5000/team/podvitals@sha256:0a1b").is_ok());
    }
}
