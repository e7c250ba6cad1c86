//! Bytes from the network, with a check on each length that they claim.
//!
//! kafka-protocol reserves room for as many items as an answer claims,
//! so a garbled length would abort the process.

use std::ops::Range;

use bytes::{Buf, Bytes, TryGetError};
use kafka_protocol::protocol::buf::ByteBuf;

/// In a version that is not flexible, a length looks like any other 32-bit number. No 32-bit number that
/// lagsim reads in such a version is larger than this.
const LARGEST_NUMBER: i32 = 1 << 20;

pub struct Untrusted {
    bytes: Bytes,
    /// Whether lengths are varints, as in the protocol's flexible versions.
    is_flexible: bool,
    /// The value of the varint that is being read, and its number of bits so far.
    varint: (u64, u32),
}

impl Untrusted {
    pub fn new(bytes: Bytes, is_flexible: bool) -> Untrusted {
        Untrusted { bytes, is_flexible, varint: (0, 0) }
    }

    fn too_long(&self, length: u64) -> TryGetError {
        TryGetError { requested: length as usize, available: self.remaining() }
    }
}

impl Buf for Untrusted {
    fn remaining(&self) -> usize {
        self.bytes.remaining()
    }

    fn chunk(&self) -> &[u8] {
        self.bytes.chunk()
    }

    fn advance(&mut self, count: usize) {
        self.bytes.advance(count);
    }

    /// Only varints and booleans are read byte by byte. A varint of several bytes is a length, which cannot
    /// be more than the bytes that are left.
    fn try_get_u8(&mut self) -> Result<u8, TryGetError> {
        let byte = self.bytes.try_get_u8()?;
        let (value, bits) = self.varint;
        let value = value | u64::from(byte & 0x7f) << bits;
        self.varint = if byte < 0x80 { (0, 0) } else { (value, bits + 7) };
        match bits {
            28.. => Err(self.too_long(value)),
            1.. if value > self.remaining() as u64 + 1 => Err(self.too_long(value)),
            _ => Ok(byte),
        }
    }

    fn try_get_i32(&mut self) -> Result<i32, TryGetError> {
        match self.bytes.try_get_i32()? {
            number if !self.is_flexible && number > LARGEST_NUMBER => {
                Err(self.too_long(number as u64))
            }
            number => Ok(number),
        }
    }
}

impl ByteBuf for Untrusted {
    fn peek_bytes(&mut self, range: Range<usize>) -> Bytes {
        self.bytes.peek_bytes(range)
    }

    fn get_bytes(&mut self, size: usize) -> Bytes {
        self.bytes.get_bytes(size)
    }
}
