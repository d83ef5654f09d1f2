use std::any::Any;
use std::fs::File;
use std::ops::Deref;
use std::path::Path;
use std::ptr::NonNull;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bytemuck::Pod;
use memmap2::{Mmap, MmapMut};
use safetensors::tensor::{Metadata, TensorView};
use safetensors::{Dtype, SafeTensors};

use super::atomic::replace_atomically;

/// A number that can be stored.
pub trait Element: Pod + Send + Sync {
    const DTYPE: Dtype;
}

macro_rules! elements {
    ($($number:ty => $dtype:ident),*) => {$(
        impl Element for $number {
            const DTYPE: Dtype = Dtype::$dtype;
        }
    )*};
}
elements!(u8 => U8, i8 => I8, u32 => U32, u64 => U64, f32 => F32);

/// A read-only slice, in memory or in a mapped file. Clones share it.
pub struct Array<T> {
    /// Kept apart from its owner, since inner loops read it again and again.
    values: NonNull<[T]>,
    owner: Arc<dyn Any + Send + Sync>,
}

// SAFETY: it is a shared slice, and its owner may be shared and sent.
unsafe impl<T: Sync> Send for Array<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Array<T> {}

impl<T> Clone for Array<T> {
    fn clone(&self) -> Self {
        Self { values: self.values, owner: self.owner.clone() }
    }
}

impl<T> Deref for Array<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the owner keeps the values alive, and neither moves nor changes them.
        unsafe { self.values.as_ref() }
    }
}

impl<T: Element> Array<T> {
    /// Without a copy, where nothing shares it.
    pub fn into_vec(self) -> Vec<T> {
        match self.owner.clone().downcast::<Vec<T>>() {
            Ok(values) => {
                drop(self);
                Arc::unwrap_or_clone(values)
            }
            Err(_) => self.to_vec(),
        }
    }
}

impl<T: Send + Sync + 'static> From<Vec<T>> for Array<T> {
    fn from(values: Vec<T>) -> Self {
        let owner = Arc::new(values);
        Self { values: NonNull::from(owner.as_slice()), owner }
    }
}

impl<T: Send + Sync + 'static> FromIterator<T> for Array<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Vec::from_iter(values).into()
    }
}

/// Something kept as named arrays in a safetensors file.
pub trait Stored: Sized {
    fn save(&self, name: &str, out: &mut ArrayWriter) -> Result<()>;
    fn load(name: &str, file: &ArrayReader) -> Result<Self>;
}

/// Stores a struct field by field.
#[macro_export]
#[doc(hidden)]
macro_rules! stored_fields {
    ($kind:ident $(<$element:ident>)? { $($field:ident),* }) => {
        impl$(<$element>)? $crate::io::Stored for $kind$(<$element>)? $(where $crate::io::Array<$element>: $crate::io::Stored)? {
            fn save(&self, name: &str, out: &mut $crate::io::ArrayWriter) -> anyhow::Result<()> {
                $($crate::io::Stored::save(&self.$field, &format!("{name}.{}", stringify!($field)), out)?;)*
                Ok(())
            }

            fn load(name: &str, file: &$crate::io::ArrayReader) -> anyhow::Result<Self> {
                Ok(Self { $($field: $crate::io::Stored::load(&format!("{name}.{}", stringify!($field)), file)?),* })
            }
        }
    };
}

impl<T: Element> Stored for Array<T> {
    fn save(&self, name: &str, out: &mut ArrayWriter) -> Result<()> {
        out.put(name, vec![self.len()], self.clone());
        Ok(())
    }

    fn load(name: &str, file: &ArrayReader) -> Result<Self> {
        Ok(file.get(name)?.0)
    }
}

impl Stored for usize {
    fn save(&self, name: &str, out: &mut ArrayWriter) -> Result<()> {
        Array::from(vec![u32::try_from(*self)?]).save(name, out)
    }

    fn load(name: &str, file: &ArrayReader) -> Result<Self> {
        Ok(*Array::<u32>::load(name, file)?.first().with_context(|| format!("`{name}` is empty"))? as usize)
    }
}

impl<T: Stored> Stored for Option<T> {
    fn save(&self, name: &str, out: &mut ArrayWriter) -> Result<()> {
        usize::from(self.is_some()).save(&format!("{name}.present"), out)?;
        self.as_ref().map_or(Ok(()), |value| value.save(name, out))
    }

    fn load(name: &str, file: &ArrayReader) -> Result<Self> {
        (usize::load(&format!("{name}.present"), file)? == 1).then(|| T::load(name, file)).transpose()
    }
}

impl<T: Stored> Stored for Vec<T> {
    fn save(&self, name: &str, out: &mut ArrayWriter) -> Result<()> {
        self.len().save(&format!("{name}.length"), out)?;
        self.iter().enumerate().try_for_each(|(at, value)| value.save(&format!("{name}.{at}"), out))
    }

    fn load(name: &str, file: &ArrayReader) -> Result<Self> {
        (0..usize::load(&format!("{name}.length"), file)?).map(|at| T::load(&format!("{name}.{at}"), file)).collect()
    }
}

/// A small value, stored as JSON.
#[derive(Clone, Debug, Default)]
pub struct Json<T>(pub T);

impl<T: serde::Serialize + serde::de::DeserializeOwned> Stored for Json<T> {
    fn save(&self, name: &str, out: &mut ArrayWriter) -> Result<()> {
        Array::from(serde_json::to_vec(&self.0)?).save(name, out)
    }

    fn load(name: &str, file: &ArrayReader) -> Result<Self> {
        Ok(Self(serde_json::from_slice(&Array::<u8>::load(name, file)?)?))
    }
}

/// A safetensors file that holds `value` under `name`.
pub fn to_bytes(name: &str, value: &impl Stored) -> Result<Vec<u8>> {
    let mut arrays = ArrayWriter::default();
    value.save(name, &mut arrays)?;
    arrays.into_bytes()
}

/// A zstd frame with its size and a checksum, as [`ArrayReader::from_zstd`] reads it.
pub fn compress(bytes: &[u8], level: i32) -> Result<Vec<u8>> {
    let mut compressor = zstd::bulk::Compressor::new(level)?;
    compressor.include_checksum(true)?;
    Ok(compressor.compress(bytes)?)
}

struct Entry {
    name: String,
    dtype: Dtype,
    shape: Vec<usize>,
    bytes: Box<dyn AsRef<[u8]>>,
}

impl<T: Pod> AsRef<[u8]> for Array<T> {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(self)
    }
}

/// Collects arrays for one file.
#[derive(Default)]
pub struct ArrayWriter(Vec<Entry>);

impl ArrayWriter {
    pub fn put<T: Element>(&mut self, name: &str, shape: Vec<usize>, values: Array<T>) {
        self.0.push(Entry { name: name.to_owned(), dtype: T::DTYPE, shape, bytes: Box::new(values) });
    }

    fn views(&self) -> Result<Vec<(&str, TensorView<'_>)>> {
        let views = self.0.iter().map(|entry| {
            Ok((&*entry.name, TensorView::new(entry.dtype, entry.shape.clone(), (*entry.bytes).as_ref())?))
        });
        views.collect()
    }

    pub fn into_bytes(self) -> Result<Vec<u8>> {
        Ok(safetensors::serialize(self.views()?, None)?)
    }

    /// Makes no copy of the arrays in memory.
    pub fn write(self, path: &Path) -> Result<()> {
        replace_atomically(path, |draft| Ok(safetensors::serialize_to_file(self.views()?, None, draft)?))
    }
}

/// A safetensors file, mapped into memory.
#[derive(Clone)]
pub struct ArrayReader {
    map: Arc<Mmap>,
    data_start: usize,
    header: Metadata,
}

impl ArrayReader {
    pub fn open(path: &Path) -> Result<Self> {
        // SAFETY: stored files are replaced by renaming, and never changed in place.
        let map = File::open(path).and_then(|file| unsafe { Mmap::map(&file) });
        map.map_err(anyhow::Error::from).and_then(Self::new).with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn from_zstd(compressed: &[u8]) -> Result<Self> {
        let size =
            zstd::zstd_safe::get_frame_content_size(compressed).ok().flatten().context("the archive has no size")?;
        let mut map = MmapMut::map_anon(size as usize)?;
        zstd::bulk::decompress_to_buffer(compressed, &mut map[..])?;
        Self::new(map.make_read_only()?)
    }

    fn new(map: Mmap) -> Result<Self> {
        let (header_bytes, header) = SafeTensors::read_metadata(&map)?;
        Ok(Self { map: Arc::new(map), data_start: size_of::<u64>() + header_bytes, header })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.map
    }

    pub fn contains(&self, name: &str) -> bool {
        self.header.info(name).is_some()
    }

    /// An array and its shape.
    pub fn get<T: Element>(&self, name: &str) -> Result<(Array<T>, Vec<usize>)> {
        let info = self.header.info(name).with_context(|| format!("the array `{name}` is missing"))?;
        ensure!(info.dtype == T::DTYPE, "the array `{name}` holds {:?}, not {:?}", info.dtype, T::DTYPE);
        let range = self.data_start + info.data_offsets.0..self.data_start + info.data_offsets.1;
        // Other programs' files need not be aligned.
        let array = match range.start % align_of::<T>() {
            0 => Array { values: NonNull::from(bytemuck::cast_slice(&self.map[range])), owner: self.map.clone() },
            _ => self.map[range].chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect(),
        };
        Ok((array, info.shape.clone()))
    }
}
