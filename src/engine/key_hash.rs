//! Keys as Kafka's default partitioner hashes them.

use crate::scenario::values::Keys;

/// The weight of each named key, and the hashes of all keys. Each key has `salt` hashes in a row.
pub fn weights_and_hashes(keys: &Keys, salt: u64) -> (Vec<f64>, Vec<u32>) {
    let (names, weights): (Vec<String>, Vec<f64>) = match keys {
        Keys::Shares(shares) => shares.iter().cloned().unzip(),
        &Keys::Zipf { exponent, count } => (1..=count)
            .map(|rank| (format!("key-{rank}"), libm::pow(rank as f64, -exponent)))
            .unzip(),
        _ => Default::default(),
    };
    let salted = |key: String| {
        (0..salt).map(move |n| if salt == 1 { key.clone() } else { format!("{key}-{n}") })
    };
    (weights, names.into_iter().flat_map(salted).map(|key| key_hash(key.as_bytes())).collect())
}

/// The hash of each named key, with its share of the messages.
pub fn named_keys(keys: &Keys, salt: u64) -> impl Iterator<Item = (u32, f64)> {
    let (weights, hashes) = weights_and_hashes(keys, salt);
    let total = weights.iter().sum::<f64>() * salt as f64;
    hashes
        .into_iter()
        .enumerate()
        .map(move |(index, hash)| (hash, weights[index / salt as usize] / total))
}

/// MurmurHash2 with Kafka's seed, and the sign bit masked off as Kafka does.
pub fn key_hash(key: &[u8]) -> u32 {
    const M: u32 = 0x5bd1_e995;
    let (words, rest) = key.as_chunks::<4>();
    let mut hash = words.iter().fold(0x9747_b28c ^ key.len() as u32, |hash, word| {
        let word = u32::from_le_bytes(*word).wrapping_mul(M);
        hash.wrapping_mul(M) ^ (word ^ word >> 24).wrapping_mul(M)
    });
    if !rest.is_empty() {
        hash = (hash ^ rest.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte)))
            .wrapping_mul(M);
    }
    hash = (hash ^ hash >> 13).wrapping_mul(M);
    (hash ^ hash >> 15) & 0x7fff_ffff
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_hash_as_in_kafka() {
        assert_eq!(key_hash(b"foobar"), -790_332_482i32 as u32 & 0x7fff_ffff);
        let partitions: Vec<_> =
            (0..6).map(|n| key_hash(format!("tenant-{n}").as_bytes()) % 6).collect();
        assert_eq!(partitions, [4, 1, 0, 3, 0, 2]);
    }

    #[test]
    #[ignore = "needs LAGSIM_VECTORS, a folder with hashes made by Kafka's own code"]
    fn keys_hash_as_in_the_vectors() {
        let file = std::env::var("LAGSIM_VECTORS").unwrap() + "/murmur2.csv";
        let rows: Vec<_> =
            csv::Reader::from_path(file).unwrap().into_records().map(Result::unwrap).collect();
        assert!(rows.len() >= 100);
        for row in rows {
            let byte = |at| u8::from_str_radix(&row[0][at..at + 2], 16).unwrap();
            let hash = key_hash(&(0..row[0].len()).step_by(2).map(byte).collect::<Vec<_>>());
            assert_eq!(hash, row[1].parse::<i32>().unwrap() as u32 & 0x7fff_ffff);
            assert_eq!((hash % 6).to_string(), row[2]);
        }
    }
}
