//! Documents in motion: worked on by all cores as they are read, and kept on disk for a further pass.

use std::ops::Range;
use std::sync::mpsc::sync_channel;

use anyhow::{Context, Result, anyhow};
use rayon::prelude::*;

use super::Document;
use crate::io::Spill;

const BATCH_BYTES: usize = 2 << 20;
/// What a document costs beside its text.
const OVERHEAD_BYTES: usize = 200;

/// Runs `work` on each document that `read` yields, in parallel, and hands the results to `take` in order.
pub fn map_documents<T: Send, R: Send>(
    read: impl FnOnce(&mut dyn FnMut(Document) -> Result<()>) -> Result<R> + Send,
    work: impl Fn(&Document) -> T + Sync,
    mut take: impl FnMut(Document, T) -> Result<()>,
) -> Result<R> {
    std::thread::scope(|scope| {
        let (send, batches) = sync_channel::<Vec<Document>>(2);
        let reader = scope.spawn(move || {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            let outcome = read(&mut |document| {
                bytes += document.text.len() + OVERHEAD_BYTES;
                batch.push(document);
                if bytes >= BATCH_BYTES {
                    bytes = 0;
                    send.send(std::mem::take(&mut batch))?;
                }
                Ok(())
            })?;
            send.send(batch)?;
            Ok(outcome)
        });
        for batch in batches {
            let results: Vec<T> = batch.par_iter().map(&work).collect();
            batch.into_iter().zip(results).try_for_each(|(document, result)| take(document, result))?;
        }
        reader.join().map_err(|_| anyhow!("the reader stopped"))?
    })
}

/// A copy of a corpus in a private temporary file, so that its faults are met once and a stream can be read again.
#[derive(Default)]
pub struct Spool {
    spill: Spill,
    blocks: Vec<Range<u64>>,
    open: Vec<u8>,
    /// Of text.
    pub bytes: usize,
}

impl Spool {
    pub fn push(&mut self, document: &Document) -> Result<()> {
        self.bytes += document.text.len();
        serde_json::to_writer(&mut self.open, document)?;
        if self.open.len() >= BATCH_BYTES {
            self.blocks.push(self.spill.write(&zstd::encode_all(&self.open[..], 1)?)?);
            self.open.clear();
        }
        Ok(())
    }

    pub fn read(&self, visit: &mut dyn FnMut(Document) -> Result<()>) -> Result<()> {
        let mut visit_block = |block: &[u8]| {
            let mut documents = serde_json::Deserializer::from_slice(block).into_iter();
            documents.try_for_each(|document| visit(document.context("a temporary file is damaged")?))
        };
        for block in &self.blocks {
            visit_block(&zstd::decode_all(&self.spill.read::<u8>(block.clone())?[..])?)?;
        }
        visit_block(&self.open)
    }
}
