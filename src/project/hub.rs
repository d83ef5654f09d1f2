//! Finds a pretrained encoder's files. This is the only code that opens a network connection.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ureq::tls::{RootCerts, TlsConfig};

use crate::io::{Progress, write_atomically};
use crate::model::pretrained::FILES;

/// The folder of a model: `name` itself, or a download of that Hugging Face model, which is kept for next time.
pub fn locate(name: &str, progress: &dyn Progress) -> Result<PathBuf> {
    if Path::new(name).is_dir() {
        return Ok(name.into());
    }
    let is_word = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    ensure!(
        name.split_once('/').is_some_and(|(owner, model)| is_word(owner) && is_word(model)),
        "the encoder `{name}` is neither a folder nor a hub name of the form OWNER/MODEL"
    );
    let folder =
        dirs::cache_dir().context("there is no cache folder for the encoder")?.join("surfcon/encoders").join(name);
    // The first file is fetched last, so that its presence means that the download is whole.
    if !folder.join(FILES[0]).exists() {
        progress.start(&format!("downloading {name}"), 0);
        download(name, &folder)
            .with_context(|| format!("cannot download the encoder `{name}`; you can also give --encoder a folder"))?;
    }
    Ok(folder)
}

fn download(name: &str, folder: &Path) -> Result<()> {
    // The system's certificates, since hospitals often pass traffic through their own proxy.
    #[expect(
        deprecated,
        reason = "the other provider adds minutes of C to the build, and public models need no post-quantum secrecy"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).unversioned_rustls_crypto_provider(provider);
    let agent: ureq::Agent = ureq::Agent::config_builder()
        .tls_config(tls.build())
        .timeout_connect(Some(Duration::from_secs(30)))
        .build()
        .into();
    let hub = std::env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".to_owned());
    for (at, file) in FILES.into_iter().enumerate().rev() {
        let mut request = agent.get(format!("{hub}/{name}/resolve/main/{file}"));
        if let Ok(token) = std::env::var("HF_TOKEN") {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let mut response = match request.call() {
            Err(ureq::Error::StatusCode(404)) if at >= 2 => continue,
            response => response.with_context(|| file.to_owned())?,
        };
        let path = folder.join(file);
        path.parent().map(std::fs::create_dir_all).transpose()?;
        write_atomically(&path, |out| Ok(std::io::copy(&mut response.body_mut().as_reader(), out).map(drop)?))?;
    }
    Ok(())
}
