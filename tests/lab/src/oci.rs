//! Writing one-layer OCI image archives, with no container engine.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::guest::Architecture;
use crate::shell::{Run, command};

/// The same files always give the same digest.
const REPRODUCIBLE: [&str; 6] =
    ["--sort=name", "--mtime=@0", "--owner=0", "--group=0", "--numeric-owner", "--mode=a+rX"];

/// An image for amd64 alone.
pub struct Image<'a> {
    /// Its full reference, with a tag.
    pub name: &'a str,
    /// Its root directory.
    pub files: &'a Path,
    /// `Entrypoint`, `Cmd`, `Env` and the like.
    pub config: Value,
    /// Whether to gzip the layer, which an emulated node is slow to undo.
    pub compress: bool,
}

impl Image<'_> {
    /// Writes an archive that containerd, Podman and Docker can load.
    pub fn write(&self, archive: &Path) -> Result<()> {
        let layout = Layout::new()?;
        let manifest = layout.add_image(Architecture::Amd64, self.files, &self.config, self.compress)?;
        layout.write(self.name, &[manifest], archive)
    }
}

/// An archive in the making.
pub struct Layout(tempfile::TempDir);

/// The descriptors of one architecture's image.
pub struct Manifest {
    own: Value,
    config: Value,
    layer: Value,
}

impl Layout {
    /// An empty one.
    pub fn new() -> Result<Self> {
        let dir = tempfile::tempdir()?;
        fs::create_dir_all(dir.path().join("blobs/sha256"))?;
        Ok(Self(dir))
    }

    /// Adds the image of one architecture. The arguments are as the fields of [`Image`].
    pub fn add_image(
        &self,
        architecture: Architecture,
        files: &Path,
        config: &Value,
        compress: bool,
    ) -> Result<Manifest> {
        let layout = self.0.path();
        let mut layer_file = layout.join("layer");
        pack(files, &layer_file)?;
        let diff_id = digest(&layer_file)?;
        if compress {
            command("gzip").args(["--no-name", "--best"]).arg(&layer_file).read()?;
            layer_file.set_extension("gz");
        }
        let layer = add_blob(layout, if compress { "layer.v1.tar+gzip" } else { "layer.v1.tar" }, &layer_file)?;

        let rootfs = json!({"type": "layers", "diff_ids": [diff_id]});
        let config = json!({"architecture": architecture.name(), "os": "linux", "config": config, "rootfs": rootfs});
        let config = add_json(layout, "config.v1+json", &config)?;
        let kind = "manifest.v1+json";
        let manifest = json!({"schemaVersion": 2, "mediaType": media_type(kind), "config": config, "layers": [layer]});
        let mut own = add_json(layout, kind, &manifest)?;
        own["platform"] = json!({"architecture": architecture.name(), "os": "linux"});
        Ok(Manifest { own, config, layer })
    }

    /// Writes the archive. `name` goes to the one image, or to an index of several, from which a node picks its own.
    pub fn write(self, name: &str, manifests: &[Manifest], archive: &Path) -> Result<()> {
        let (layout, kind) = (self.0.path(), "index.v1+json");
        let index =
            |manifests: Vec<&Value>| json!({"schemaVersion": 2, "mediaType": media_type(kind), "manifests": manifests});
        let (first, others) = manifests.split_first().context("there is no image to write")?;
        let mut named = match others {
            [] => first.own.clone(),
            _ => add_json(layout, kind, &index(manifests.iter().map(|manifest| &manifest.own).collect()))?,
        };
        named["annotations"] = json!({"io.containerd.image.name": name, "org.opencontainers.image.ref.name": name});

        // Without containerd's store, Docker keeps one image for a name.
        let for_docker =
            json!([{"Config": blob_path(&first.config), "RepoTags": [name], "Layers": [blob_path(&first.layer)]}]);
        fs::write(layout.join("manifest.json"), for_docker.to_string())?;
        fs::write(layout.join("index.json"), index(vec![&named]).to_string())?;
        fs::write(layout.join("oci-layout"), json!({"imageLayoutVersion": "1.0.0"}).to_string())?;
        pack(layout, archive)
    }
}

/// Writes a tar file that depends on the names and contents in `dir` alone.
pub fn pack(dir: &Path, archive: &Path) -> Result<()> {
    let mut names = fs::read_dir(dir)?.map(|entry| Ok(entry?.file_name())).collect::<Result<Vec<_>>>()?;
    names.sort();
    command("tar").args(REPRODUCIBLE).arg("-cf").arg(archive).arg("-C").arg(dir).args(names).read().map(drop)
}

fn digest(file: &Path) -> Result<String> {
    let line = command("sha256sum").stdin(fs::File::open(file)?).read()?;
    Ok(format!("sha256:{}", line.split_whitespace().next().context("sha256sum printed nothing")?))
}

fn media_type(kind: &str) -> String {
    format!("application/vnd.oci.image.{kind}")
}

/// Where the blob that `descriptor` names lies in the archive.
pub fn blob_path(descriptor: &Value) -> String {
    format!("blobs/{}", descriptor["digest"].as_str().unwrap_or_default().replace(':', "/"))
}

/// Moves `file` among the blobs and returns its descriptor.
fn add_blob(layout: &Path, kind: &str, file: &Path) -> Result<Value> {
    let descriptor = json!({"mediaType": media_type(kind), "digest": digest(file)?, "size": fs::metadata(file)?.len()});
    fs::rename(file, layout.join(blob_path(&descriptor)))?;
    Ok(descriptor)
}

fn add_json(layout: &Path, kind: &str, value: &Value) -> Result<Value> {
    let file = layout.join("document");
    fs::write(&file, value.to_string())?;
    add_blob(layout, kind, &file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_leads_through_an_index_to_each_architectures_own_files() {
        let (layout, dir) = (Layout::new().unwrap(), tempfile::tempdir().unwrap());
        let manifests = [Architecture::Amd64, Architecture::Arm64].map(|architecture| {
            let files = tempfile::tempdir().unwrap();
            fs::write(files.path().join("program"), architecture.name()).unwrap();
            layout.add_image(architecture, files.path(), &json!({}), true).unwrap()
        });
        layout.write("localhost/x:1", &manifests, &dir.path().join("archive")).unwrap();
        let tar = |arguments: &[&str]| command("tar").current_dir(&dir).args(arguments).read().unwrap();
        tar(&["-xf", "archive"]);
        let read = |path: &str| serde_json::from_slice::<Value>(&fs::read(dir.path().join(path)).unwrap()).unwrap();
        let named = &read("index.json")["manifests"][0];
        assert_eq!(named["annotations"]["io.containerd.image.name"], "localhost/x:1");
        let index = read(&blob_path(named));
        for (place, architecture) in ["amd64", "arm64"].into_iter().enumerate() {
            let manifest = read(&blob_path(&index["manifests"][place]));
            assert_eq!(index["manifests"][place]["platform"]["architecture"], architecture);
            assert_eq!(read(&blob_path(&manifest["config"]))["architecture"], architecture);
            assert_eq!(tar(&["-xOf", &blob_path(&manifest["layers"][0]), "program"]), architecture);
        }
    }

    #[test]
    fn the_archive_depends_on_the_files_contents_alone() {
        let archive_of = |contents: &str, modified: u64| {
            let (files, archive) = (tempfile::tempdir().unwrap(), tempfile::NamedTempFile::new().unwrap());
            let program = files.path().join("program");
            fs::write(&program, contents).unwrap();
            let modified = std::time::UNIX_EPOCH + std::time::Duration::from_secs(modified);
            fs::File::open(&program).unwrap().set_modified(modified).unwrap();
            let image = Image { name: "localhost/x:1", files: files.path(), config: json!({}), compress: true };
            image.write(archive.path()).unwrap();
            digest(archive.path()).unwrap()
        };
        assert_eq!(archive_of("one", 1), archive_of("one", 2));
        assert_ne!(archive_of("one", 1), archive_of("two", 1));
    }
}
