//! The VS Code extension as a `.vsix`, which is a zip archive with a manifest.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use wavebreak_testbed::checkout;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

const CONTENT_TYPES: &str = r#"<?xml version="1.0" encoding="utf-8"?>
<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">
  <Default Extension=".json" ContentType="application/json"/>
  <Default Extension=".md" ContentType="text/markdown"/>
  <Default Extension=".txt" ContentType="text/plain"/>
  <Default Extension=".vsixmanifest" ContentType="text/xml"/>
</Types>
"#;

/// Writes it into `folder`, and gives its path.
pub fn write(folder: &Path) -> Result<PathBuf> {
    let read = |name: &str| fs::read_to_string(checkout().join(name)).context(name.to_owned());
    let package = read("editors/vscode/package.json")?;
    let files = [
        ("[Content_Types].xml", CONTENT_TYPES.into()),
        ("extension.vsixmanifest", manifest(&serde_json::from_str(&package)?)?),
        ("extension/package.json", package),
        ("extension/README.md", read("editors/vscode/README.md")?),
        ("extension/LICENSE-APACHE.txt", read("LICENSE-APACHE")?),
        ("extension/LICENSE-MIT.txt", read("LICENSE-MIT")?),
    ];
    fs::create_dir_all(folder)?;
    let path = folder.join("wavebreak.vsix");
    let mut archive = ZipWriter::new(File::create(&path)?);
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for (name, text) in files {
        archive.start_file(name, options)?;
        archive.write_all(text.as_bytes())?;
    }
    archive.finish()?;
    Ok(path)
}

fn manifest(package: &Value) -> Result<String> {
    let field = |pointer: &str| {
        let text = package.pointer(pointer).and_then(Value::as_str);
        let text = text.filter(|text| !text.contains(['<', '&', '"']));
        text.with_context(|| format!("package.json needs plain text at {pointer}"))
    };
    let (name, publisher, version) = (field("/name")?, field("/publisher")?, field("/version")?);
    let (title, description) = (field("/displayName")?, field("/description")?);
    let engine = field("/engines/vscode")?;
    ensure!(version == env!("CARGO_PKG_VERSION"), "the extension's version is not Wavebreak's");
    Ok(format!(
        r#"<?xml version="1.0" encoding="utf-8"?>
<PackageManifest Version="2.0.0" xmlns="http://schemas.microsoft.com/developer/vsx-schema/2011">
  <Metadata>
    <Identity Language="en-US" Id="{name}" Version="{version}" Publisher="{publisher}"/>
    <DisplayName>{title}</DisplayName>
    <Description xml:space="preserve">{description}</Description>
    <Properties><Property Id="Microsoft.VisualStudio.Code.Engine" Value="{engine}"/></Properties>
  </Metadata>
  <Installation><InstallationTarget Id="Microsoft.VisualStudio.Code"/></Installation>
  <Dependencies/>
  <Assets>
    <Asset Type="Microsoft.VisualStudio.Code.Manifest" Path="extension/package.json" Addressable="true"/>
    <Asset Type="Microsoft.VisualStudio.Services.Content.Details" Path="extension/README.md" Addressable="true"/>
  </Assets>
</PackageManifest>
"#
    ))
}

#[cfg(test)]
mod tests {
    use std::io::read_to_string;

    use super::*;

    #[test]
    fn the_archive_holds_an_extension_that_starts_the_adapter() -> Result<()> {
        let path = write(&wavebreak_testbed::target_folder()?.join("testbed/extension"))?;
        let mut archive = zip::ZipArchive::new(File::open(path)?)?;
        let package = read_to_string(archive.by_name("extension/package.json")?)?;
        let debugger = &serde_json::from_str::<Value>(&package)?["contributes"]["debuggers"][0];
        assert!(debugger["runtime"] == "wavebreak" && debugger["args"][0] == "dap");
        let manifest = read_to_string(archive.by_name("extension.vsixmanifest")?)?;
        assert!(manifest.contains(r#"Id="wavebreak""#), "{manifest}");
        Ok(())
    }
}
