//! A field as an input or output of the function block, with the statements that move it to or from its words.

use minijinja::context;

use super::{Dialect, comment};
use crate::layout::{Field, FieldType};

/// What a plain `STRING` holds on every maker's PLC.
const PORTABLE_STRING_BYTES: u16 = 80;
const SCL_STRING_BYTES: u16 = 254;

pub(super) struct Variable<'a> {
    field: &'a Field,
    name: String,
    /// Where its first word is in the block.
    offset: usize,
    dialect: Dialect,
    /// The function block's name, with which every function's name begins.
    block: &'a str,
}

/// How the PLC holds a field.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Bool,
    /// Of this type, which takes as many bits as the words do.
    Number(&'static str),
    String,
    /// A text that is too long for a `STRING`.
    Bytes,
}

impl<'a> Variable<'a> {
    pub(super) fn new(field: &'a Field, name: String, offset: usize, dialect: Dialect, block: &'a str) -> Self {
        Self { field, name, offset, dialect, block }
    }

    /// What the templates know of it.
    pub(super) fn describe(&self, code: Vec<String>) -> minijinja::Value {
        let field = self.field;
        let notes = [
            Some(format!("{}: {}", field.name, field.shape())),
            field.scale.map(|scale| format!("in steps of {scale}")),
            field.unit.clone(),
            (self.form() == Form::Bytes).then(|| format!("{} bytes a text, padded with 0", self.text_words() * 2)),
        ];
        let note = comment(&notes.into_iter().flatten().collect::<Vec<_>>().join(", "));
        context! { name => self.name, type => self.type_name(), note, code }
    }

    /// The example's link from a job's output to this input, where they have the same name and type.
    pub(super) fn echo_of(&self, outputs: &[Self]) -> Option<minijinja::Value> {
        let twin = |output: &&Self| output.field.name == self.field.name && output.type_name() == self.type_name();
        Some(context! { input => self.name, output => outputs.iter().find(twin)?.name, type => self.type_name() })
    }

    fn form(&self) -> Form {
        let longest_string = if self.dialect == Dialect::Scl { SCL_STRING_BYTES } else { PORTABLE_STRING_BYTES };
        Form::Number(match self.field.kind {
            FieldType::Bool => return Form::Bool,
            FieldType::Text | FieldType::S7String if self.room() <= longest_string => return Form::String,
            FieldType::Text | FieldType::S7String => return Form::Bytes,
            FieldType::U16 | FieldType::Bcd16 => "UINT",
            FieldType::U32 | FieldType::Bcd32 => "UDINT",
            FieldType::U64 => "ULINT",
            FieldType::I16 => "INT",
            FieldType::I32 => "DINT",
            FieldType::I64 => "LINT",
            FieldType::F32 => "REAL",
            FieldType::F64 => "LREAL",
        })
    }

    fn room(&self) -> u16 {
        self.field.bytes.unwrap_or_default()
    }

    fn text_words(&self) -> usize {
        self.room().div_ceil(2).into()
    }

    fn type_name(&self) -> String {
        let element = match self.form() {
            Form::Bool => "BOOL".to_owned(),
            Form::Number(name) => name.to_owned(),
            Form::String if self.dialect == Dialect::Scl => format!("STRING[{}]", self.room()),
            Form::String => "STRING".to_owned(),
            Form::Bytes => return format!("ARRAY[0..{}] OF BYTE", self.field.elements() * self.text_words() * 2 - 1),
        };
        self.field.count.map_or(element.clone(), |count| format!("ARRAY[0..{}] OF {element}", count - 1))
    }

    /// The type with the bits of one number, and the block's temporary variable of that type.
    fn bits(&self) -> (&'static str, &'static str) {
        match self.field.element_words() {
            1 => ("WORD", "bits16"),
            2 => ("DWORD", "bits32"),
            _ => ("LWORD", "bits64"),
        }
    }

    /// The element that the loop over `i` is at.
    fn element(&self) -> String {
        format!("{}{}", self.name, if self.field.count.is_some() { "[i]" } else { "" })
    }

    /// The index in the block of that element's word `word`.
    fn index(&self, word: usize) -> String {
        let step = self.field.count.map(|_| format!(" + i * {}", self.field.element_words())).unwrap_or_default();
        format!("{}{step}", self.offset + word)
    }

    /// The index in the block of a text's word `k`.
    fn text_index(&self) -> String {
        format!("{} + k", self.index(self.field.element_words() - self.text_words()))
    }

    /// The byte of a long text that goes in the high (0) or low (1) half of word `k`.
    fn byte(&self, half: usize) -> String {
        let text = self.field.count.map(|_| format!("i * {} + ", self.text_words() * 2)).unwrap_or_default();
        format!("{}[{text}k * 2 + {half}]", self.name)
    }

    fn call(&self, function: &str, arguments: &str) -> String {
        format!("{}_{function}({arguments})", self.block)
    }

    /// A word in the other byte order, if the field asks for that.
    fn ordered(&self, word: String) -> String {
        if self.field.order.swaps_bytes() { self.call("Swap", &format!("both := {word}")) } else { word }
    }

    /// Each word of a number, with the place of its lowest bit in the number.
    fn shifts(&self) -> impl Iterator<Item = (usize, usize)> {
        let count = self.field.element_words();
        (0..count).map(move |word| (word, 16 * if self.field.order.low_word_first() { word } else { count - 1 - word }))
    }

    fn for_each_element(&self, body: Vec<String>) -> Vec<String> {
        match self.field.count {
            Some(count) => for_loop("i", count.into(), body),
            None => body,
        }
    }

    /// Statements that copy the input into the record.
    pub(super) fn packing(&self) -> Vec<String> {
        self.for_each_element(match self.form() {
            Form::Bool => vec![format!("sealed[{}] := BOOL_TO_WORD({});", self.index(0), self.element())],
            Form::Number(name) => self.pack_number(name),
            Form::String | Form::Bytes => self.pack_text(),
        })
    }

    fn pack_number(&self, type_name: &str) -> Vec<String> {
        let (value, (bits_type, bits)) = (self.element(), self.bits());
        let converted = match self.field.kind {
            FieldType::Bcd16 => {
                convert("DWORD", "WORD", &self.call("ToBcd", &format!("number := UINT_TO_UDINT({value}), digits := 4")))
            }
            FieldType::Bcd32 => self.call("ToBcd", &format!("number := {value}, digits := 8")),
            kind if kind.is_float() && self.dialect != Dialect::Scl => {
                self.call(&format!("BitsOf{type_name}"), &format!("number := {value}"))
            }
            _ => convert(type_name, bits_type, &value),
        };
        let store = |(word, by)| {
            let part = convert(bits_type, "WORD", &self.dialect.shift("SHR", bits, by));
            format!("sealed[{}] := {};", self.index(word), self.ordered(part))
        };
        [format!("{bits} := {converted};")].into_iter().chain(self.shifts().map(store)).collect()
    }

    fn pack_text(&self) -> Vec<String> {
        let (text, room, is_string) = (self.element(), self.room(), self.form() == Form::String);
        let mut lines = Vec::new();
        if is_string {
            lines.push(format!("text_cut := text_cut OR LEN({text}) > {room};"));
        }
        if self.field.kind == FieldType::S7String {
            lines.push(format!("k := {room};"));
            if is_string {
                lines.push(format!("IF LEN({text}) < k THEN k := LEN({text}); END_IF;"));
            }
            let header = self.ordered(format!("INT_TO_WORD(k) OR WORD#16#{room:02X}00"));
            lines.push(format!("sealed[{}] := {header};", self.index(0)));
        }
        let word = if is_string {
            self.call("TextWord", &format!("text := {text}, index := k"))
        } else {
            let [high, low] = [0, 1].map(|half| convert("BYTE", "WORD", &self.byte(half)));
            format!("{} OR {low}", self.dialect.shift("SHL", &high, 8))
        };
        let store = format!("sealed[{}] := {};", self.text_index(), self.ordered(word));
        [lines, for_loop("k", self.text_words(), vec![store])].concat()
    }

    /// Statements that copy the job's words into the output.
    pub(super) fn unpacking(&self) -> Vec<String> {
        let target = self.element();
        let fetch_text = format!("bits16 := {};", self.ordered(format!("agent_block[{}]", self.text_index())));
        let for_each_word = |body: &[String]| for_loop("k", self.text_words(), [&[fetch_text], body].concat());
        self.for_each_element(match self.form() {
            Form::Bool => vec![format!("{target} := agent_block[{}] <> 16#0000;", self.index(0))],
            Form::Number(name) => self.unpack_number(name),
            Form::String => {
                let longer = self.call("Append", &format!("text := {target}, both := bits16"));
                [vec![format!("{target} := '';")], for_each_word(&[format!("{target} := {longer};")])].concat()
            }
            Form::Bytes => for_each_word(&[(0, 8), (1, 0)].map(|(half, by)| {
                format!("{} := WORD_TO_BYTE({});", self.byte(half), self.dialect.shift("SHR", "bits16", by))
            })),
        })
    }

    fn unpack_number(&self, type_name: &str) -> Vec<String> {
        let (bits_type, bits) = self.bits();
        let fetch = |(word, by)| {
            let part = convert("WORD", bits_type, &self.ordered(format!("agent_block[{}]", self.index(word))));
            let earlier = if word == 0 { String::new() } else { format!("{bits} OR ") };
            format!("{bits} := {earlier}{};", self.dialect.shift("SHL", &part, by))
        };
        let value = match self.field.kind {
            FieldType::Bcd16 | FieldType::Bcd32 => {
                let number = self.call("FromBcd", &format!("bits := {}", convert(bits_type, "DWORD", bits)));
                convert("UDINT", type_name, &number)
            }
            kind if kind.is_float() && self.dialect != Dialect::Scl => {
                self.call(&format!("{type_name}OfBits"), &format!("bits := {bits}"))
            }
            _ => convert(bits_type, type_name, bits),
        };
        self.shifts().map(fetch).chain([format!("{} := {value};", self.element())]).collect()
    }
}

fn convert(from: &str, to: &str, value: &str) -> String {
    if from == to { value.to_owned() } else { format!("{from}_TO_{to}({value})") }
}

fn for_loop(counter: &str, count: usize, body: Vec<String>) -> Vec<String> {
    let body = body.into_iter().map(|line| format!("    {line}"));
    [format!("FOR {counter} := 0 TO {} DO", count - 1)].into_iter().chain(body).chain(["END_FOR;".into()]).collect()
}
