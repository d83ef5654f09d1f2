/// What the models see of a token's spelling.
#[derive(Clone, Copy, Debug)]
pub struct Form {
    pub key: u64,
    /// Its runs of capitals, small letters, digits and marks.
    pub shape: u64,
    /// In bytes.
    pub length: usize,
    /// Its first and its last eight bytes, in lower case.
    pub(super) head: u64,
    pub(super) tail: u64,
}

impl Form {
    /// Stands beyond a sentence's ends.
    pub const NONE: Self = Self { key: 0, shape: 0, length: 0, head: 0, tail: 0 };

    pub fn new(text: &str, key: u64) -> Self {
        let pack = |packed: u64, byte: &u8| packed << 8 | u64::from(byte.to_ascii_lowercase());
        let (bytes, mut shape) = (text.as_bytes(), 0u64);
        for c in text.chars() {
            let class = match c {
                _ if c.is_lowercase() => b'a',
                _ if c.is_uppercase() => b'A',
                _ if c.is_numeric() => b'0',
                _ => c as u8,
            };
            // Two capitals are kept, to tell `Pain` and `A` from `PAIN`.
            let repeats = shape as u8 == class && (class != b'A' || (shape >> 8) as u8 == class);
            shape = if repeats { shape } else { shape << 8 | u64::from(class) };
        }
        let (head, tail) =
            (bytes.iter().take(8).rev().fold(0, pack), bytes[bytes.len().saturating_sub(8)..].iter().fold(0, pack));
        Self { key, shape, length: bytes.len(), head, tail }
    }

    pub fn prefix(&self, bytes: u32) -> u64 {
        self.head & ((1 << (8 * bytes)) - 1)
    }

    pub fn suffix(&self, bytes: u32) -> u64 {
        self.tail & ((1 << (8 * bytes)) - 1)
    }
}
