//! Registers to values and back.

use std::ops::RangeInclusive;

use serde_json::{Number, Value};

use super::{
    Field, FieldType,
    block::{join_words, split_words},
};

impl Field {
    /// Decodes [`Field::words`] words. What cannot be decoded becomes `null`.
    pub fn decode(&self, words: &[u16]) -> Value {
        let size = self.element_words();
        let mut elements = (0..self.elements()).map(|index| {
            let element = words.get(index * size..(index + 1) * size);
            element.and_then(|element| self.decode_element(element)).unwrap_or(Value::Null)
        });
        match self.count {
            Some(_) => elements.collect(),
            None => elements.next().unwrap_or(Value::Null),
        }
    }

    /// Encodes a value, or says why it does not fit. Nothing is cut short.
    pub fn encode(&self, value: &Value) -> Result<Vec<u16>, String> {
        let Some(count) = self.count else { return self.encode_element(value) };
        let elements = value.as_array().filter(|elements| elements.len() == usize::from(count));
        let elements = elements.ok_or_else(|| format!("must be an array of exactly {count} values"))?;
        let mut words = Vec::with_capacity(self.words());
        for (index, element) in elements.iter().enumerate() {
            words.extend(self.encode_element(element).map_err(|why| format!("element {index} {why}"))?);
        }
        Ok(words)
    }

    /// Converts between the wire's order and high-first order, either way.
    fn reorder(&self, mut words: Vec<u16>) -> Vec<u16> {
        if self.order.low_word_first() {
            words.reverse();
        }
        if self.order.swaps_bytes() {
            words.iter_mut().for_each(|word| *word = word.swap_bytes());
        }
        words
    }

    fn decode_element(&self, words: &[u16]) -> Option<Value> {
        let words = self.reorder(words.to_vec());
        if self.kind.is_text() {
            return self.decode_text(&words).map(Value::from);
        }
        let bits = join_words(&words);
        let whole: i128 = match self.kind {
            FieldType::Bool => return Some(Value::Bool(bits != 0)),
            // Through its shortest decimal form, so that 12.8 does not become 12.800000190734863.
            FieldType::F32 => return self.scaled(f32::from_bits(bits as u32).to_string().parse().ok()?),
            FieldType::F64 => return self.scaled(f64::from_bits(bits)),
            FieldType::I16 => (bits as i16).into(),
            FieldType::I32 => (bits as i32).into(),
            FieldType::I64 => (bits as i64).into(),
            FieldType::Bcd16 | FieldType::Bcd32 => format!("{bits:x}").parse().ok()?,
            _ => bits.into(),
        };
        let scale = self.scale.unwrap_or(1.0);
        let exact = (scale.fract() == 0.0).then(|| Number::from_i128(whole.checked_mul(scale as i128)?)).flatten();
        exact.map(Value::Number).or_else(|| self.scaled(whole as f64))
    }

    fn scaled(&self, number: f64) -> Option<Value> {
        Number::from_f64(self.scale.map_or(number, |scale| without_float_noise(number * scale))).map(Value::Number)
    }

    fn decode_text(&self, words: &[u16]) -> Option<String> {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_be_bytes()).collect();
        let mut bytes = match (self.kind, bytes.as_slice()) {
            (FieldType::S7String, [_room, length, text @ ..]) => {
                text.get(..self.text_room())?.get(..(*length).into())?
            }
            (_, text) => text.get(..self.text_room())?,
        };
        // Cut before decoding: what follows the end is often the tail of an older, longer text.
        for end in [Some("\0"), self.terminator.as_deref()].into_iter().flatten().filter(|end| !end.is_empty()) {
            if let Some(at) = bytes.windows(end.len()).position(|window| window == end.as_bytes()) {
                bytes = &bytes[..at];
            }
        }
        let text = str::from_utf8(bytes).ok()?;
        Some(if self.trim { text.trim() } else { text }.to_owned())
    }

    fn encode_element(&self, value: &Value) -> Result<Vec<u16>, String> {
        let bits = match self.kind {
            FieldType::Text | FieldType::S7String => return Ok(self.reorder(self.encode_text(value)?)),
            FieldType::Bool => {
                let flag = value.as_bool().map(u64::from).or(value.as_u64().filter(|number| *number <= 1));
                flag.ok_or("must be true or false")?
            }
            FieldType::F32 => {
                let number = self.unscaled(value)? as f32;
                number.is_finite().then(|| number.to_bits().into()).ok_or("is too large for an f32")?
            }
            FieldType::F64 => self.unscaled(value)?.to_bits(),
            FieldType::Bcd16 | FieldType::Bcd32 => {
                self.whole(value)?.to_string().bytes().fold(0, |bits, digit| bits << 4 | u64::from(digit - b'0'))
            }
            _ => self.whole(value)? as u64,
        };
        Ok(self.reorder(split_words(bits, self.element_words())))
    }

    fn unscaled(&self, value: &Value) -> Result<f64, String> {
        let number = value.as_f64().ok_or("must be a number")?;
        let number = self.scale.map_or(number, |scale| without_float_noise(number / scale));
        number.is_finite().then_some(number).ok_or_else(|| format!("is too large for type {}", self.kind))
    }

    fn whole(&self, value: &Value) -> Result<i128, String> {
        let scale = self.scale.unwrap_or(1.0);
        let whole = match value.as_number().and_then(Number::as_i128).filter(|_| self.scale.is_none()) {
            Some(exact) => exact,
            None => match self.unscaled(value)? {
                number if number.fract() != 0.0 && scale == 1.0 => return Err("must be a whole number".into()),
                number if number.fract() != 0.0 => return Err(format!("must be a multiple of {scale}")),
                // Past 2^53 a float has already lost digits.
                number if number.abs() > 2f64.powi(53) => i128::MAX,
                number => number as i128,
            },
        };
        let range = whole_range(self.kind);
        if range.contains(&whole) {
            return Ok(whole);
        }
        let [low, high] = [range.start(), range.end()].map(|&end| match self.scale {
            Some(scale) => without_float_noise(end as f64 * scale).to_string(),
            None => end.to_string(),
        });
        Err(format!("must be from {low} to {high} to fit type {}", self.kind))
    }

    fn encode_text(&self, value: &Value) -> Result<Vec<u16>, String> {
        let text = match value {
            Value::String(text) => text.clone(),
            Value::Number(number) if !number.is_f64() => number.to_string(),
            _ => return Err("must be a text".into()),
        };
        if text.contains(char::is_control) {
            return Err("must not contain a control character".into());
        }
        let room = self.text_room();
        if text.len() > room {
            return Err(format!("is {} bytes long, and the PLC has room for {room}", text.len()));
        }
        let mut bytes = if self.kind == FieldType::S7String { vec![room as u8, text.len() as u8] } else { vec![] };
        bytes.extend(text.bytes());
        bytes.resize(self.element_words() * 2, 0);
        Ok(bytes.chunks_exact(2).map(|pair| u16::from_be_bytes([pair[0], pair[1]])).collect())
    }
}

fn whole_range(kind: FieldType) -> RangeInclusive<i128> {
    match kind {
        FieldType::I16 => i16::MIN.into()..=i16::MAX.into(),
        FieldType::I32 => i32::MIN.into()..=i32::MAX.into(),
        FieldType::I64 => i64::MIN.into()..=i64::MAX.into(),
        FieldType::U32 => 0..=u32::MAX.into(),
        FieldType::U64 => 0..=u64::MAX.into(),
        FieldType::Bcd16 => 0..=9_999,
        FieldType::Bcd32 => 0..=99_999_999,
        _ => 0..=u16::MAX.into(),
    }
}

/// Rounds to 15 digits, so that -123 times 0.1 is -12.3 and not -12.300000000000001.
fn without_float_noise(number: f64) -> f64 {
    format!("{number:.14e}").parse().unwrap_or(number)
}
