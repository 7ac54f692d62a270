//! Parquet files, decoded into frames of a few rows at a time.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexSet;
use itertools::Itertools;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result as Decoded};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};
use rustc_hash::FxBuildHasher;

use super::frame::{self, Slice};
use super::{Block, Blocks, Column, Frame, Header, Values};
use crate::data::time::clock::DAY;
use crate::error::{Error, Result};

/// Yields the rows of a file, group after group.
struct Decoder {
    origin: String,
    file: SerializedFileReader<bytes::Bytes>,
    /// The columns that are read, with their positions in the file.
    columns: Vec<(usize, ColumnDescPtr)>,
    readers: Vec<ColumnReader>,
    next_group: usize,
    left_in_group: usize,
    done: u64,
}

fn broken(origin: &str, cause: &ParquetError) -> Error {
    Error::input(format!("this Parquet file cannot be read: {cause}"))
        .at(origin)
        .help("write it again with plain columns, and snappy, zstd, gzip or lz4 compression")
}

pub(super) fn open(origin: &Path, bytes: Vec<u8>) -> Result<(Header, Blocks)> {
    let origin = origin.display().to_string();
    let file = SerializedFileReader::new(bytes::Bytes::from(bytes)).map_err(|cause| broken(&origin, &cause))?;
    let columns = file.metadata().file_metadata().schema_descr().columns().iter().cloned().enumerate();
    let mut columns: Vec<_> = columns.filter(|(_, column)| column.max_rep_level() == 0).collect();
    // pandas puts its index last, where a text file has it first.
    columns.sort_by_key(|(_, column)| column.name() != "__index_level_0__");
    let mut decoder = Decoder { origin, file, columns, readers: Vec::new(), next_group: 0, left_in_group: 0, done: 0 };
    let first = decoder.next().transpose()?;
    let corner = match &first {
        Some((Block::Frame(slice), _)) => slice.frame.columns.first().map(|column| column.values.cell(0)),
        _ => None,
    };
    let names = decoder.columns.iter().map(|(_, column)| column.name().as_bytes());
    let mut header = Header::new(&decoder.origin, 0, names, corner)?;
    let types = decoder.columns.iter().map(|(_, column)| column.logical_type_ref());
    header.in_utc =
        types.positions(|it| matches!(it, Some(LogicalType::Timestamp(it)) if it.is_adjusted_to_u_t_c)).collect();
    Ok((header, Box::new(first.map(Ok).into_iter().chain(decoder))))
}

impl Decoder {
    fn slice(&mut self) -> Decoded<Option<Slice>> {
        while self.left_in_group == 0 {
            if self.next_group == self.file.num_row_groups() {
                return Ok(None);
            }
            let group = self.file.get_row_group(self.next_group)?;
            self.readers = self.columns.iter().map(|&(at, _)| group.get_column_reader(at)).collect::<Decoded<_>>()?;
            (self.next_group, self.left_in_group) = (self.next_group + 1, group.metadata().num_rows().try_into()?);
        }
        let rows = self.left_in_group.min(frame::block_rows(self.columns.len()));
        let columns = self
            .readers
            .iter_mut()
            .zip(&self.columns)
            .map(|(reader, (_, column))| Ok(Column { name: String::new(), values: decode(reader, column, rows)? }));
        let frame = Arc::new(Frame { name: String::new(), columns: columns.collect::<Decoded<_>>()? });
        self.left_in_group -= rows;
        self.done += rows as u64;
        Ok(Some(Slice { frame, rows: 0..rows, before: self.done - rows as u64 }))
    }
}

impl Iterator for Decoder {
    type Item = Result<(Block, Option<f64>)>;

    fn next(&mut self) -> Option<Self::Item> {
        let slice = self.slice().map_err(|cause| broken(&self.origin, &cause)).transpose()?;
        let share = self.done as f64 / self.file.metadata().file_metadata().num_rows() as f64;
        Some(slice.map(|slice| (Block::Frame(slice), Some(share))))
    }
}

/// The next `rows` cells of a column: `convert` of each value, and `missing` for each null.
fn cells<T: DataType, V: Copy>(
    reader: &mut ColumnReaderImpl<T>,
    (column, rows): (&ColumnDescriptor, usize),
    missing: V,
    convert: impl FnMut(T::T) -> V,
) -> Decoded<Vec<V>> {
    let (mut levels, mut values) = (Vec::with_capacity(rows), Vec::with_capacity(rows));
    if reader.read_records(rows, Some(&mut levels), None, &mut values)?.0 != rows {
        return Err(ParquetError::EOF(format!("the column {:?} ends early", column.name())));
    }
    let (whole, mut values) = (values.len() == rows, values.into_iter().map(convert));
    if whole {
        return Ok(values.collect());
    }
    let present = levels.into_iter().map(|level| level == column.max_def_level());
    Ok(present.map(|present| present.then(|| values.next()).flatten().unwrap_or(missing)).collect())
}

fn decode(reader: &mut ColumnReader, column: &ColumnDescriptor, rows: usize) -> Decoded<Values> {
    const NONE: i64 = i64::MIN;
    let wanted = (column, rows);
    let scale = (column.converted_type() == ConvertedType::DECIMAL).then(|| 10f64.powi(column.type_scale()));
    let whole = |values: Vec<i64>| {
        let each =
            |convert: fn(i64) -> i64| values.iter().map(|&it| if it == NONE { it } else { convert(it) }).collect();
        match (column.converted_type(), column.logical_type_ref()) {
            (ConvertedType::DATE, _) => Values::Instants(each(|days| days.saturating_mul(DAY))),
            (_, Some(LogicalType::Timestamp(it))) if it.unit == TimeUnit::NANOS => {
                Values::Instants(each(|it| it / 1000))
            }
            (_, Some(LogicalType::Timestamp(it))) if it.unit == TimeUnit::MICROS => Values::Instants(values),
            (ConvertedType::TIMESTAMP_MICROS, _) => Values::Instants(values),
            (ConvertedType::TIMESTAMP_MILLIS, _) | (_, Some(LogicalType::Timestamp(_))) => {
                Values::Instants(each(|millis| millis.saturating_mul(1000)))
            }
            (ConvertedType::UINT_32, _) => Values::Integers(each(|it| (it as u32).into())),
            _ if let Some(scale) = scale => Values::Numbers(
                values.iter().map(|&it| if it == NONE { f64::NAN } else { it as f64 / scale }).collect(),
            ),
            _ => Values::Integers(values),
        }
    };
    // A float that was written as 0.1 must not fall beside a bin's edge of 0.1.
    let widen =
        |value: f32| if value.fract() == 0.0 { value.into() } else { value.to_string().parse().unwrap_or(f64::NAN) };
    Ok(match (reader, scale) {
        (ColumnReader::BoolColumnReader(reader), _) => {
            Values::Labels { codes: cells(reader, wanted, -1, i32::from)?, labels: vec!["False".into(), "True".into()] }
        }
        (ColumnReader::Int32ColumnReader(reader), _) => whole(cells(reader, wanted, NONE, i64::from)?),
        (ColumnReader::Int64ColumnReader(reader), _) => whole(cells(reader, wanted, NONE, |it| it)?),
        (ColumnReader::Int96ColumnReader(reader), _) => {
            Values::Instants(cells(reader, wanted, NONE, |it| it.to_micros())?)
        }
        (ColumnReader::FloatColumnReader(reader), _) => Values::Numbers(cells(reader, wanted, f64::NAN, widen)?),
        (ColumnReader::DoubleColumnReader(reader), _) => Values::Numbers(cells(reader, wanted, f64::NAN, |it| it)?),
        (ColumnReader::FixedLenByteArrayColumnReader(reader), Some(scale)) => {
            Values::Numbers(cells(reader, wanted, f64::NAN, |it| big_endian(it.data()) / scale)?)
        }
        (ColumnReader::ByteArrayColumnReader(reader), None) => {
            let mut labels = IndexSet::with_hasher(FxBuildHasher);
            // All values are alive at once, so two that lie in one place are equal, as those from a dictionary do.
            let mut recent = [(std::ptr::null::<u8>(), 0, 0); 251];
            let codes = cells(reader, wanted, -1, |it| {
                let (text, slot) = (it.data(), &mut recent[it.data().as_ptr().addr() % 251]);
                if (slot.0, slot.1) != (text.as_ptr(), text.len()) {
                    let code = labels.get_index_of(text).unwrap_or_else(|| labels.insert_full(text.to_vec()).0);
                    *slot = (text.as_ptr(), text.len(), code as i32);
                }
                slot.2
            })?;
            let labels = labels.into_iter().map(|it| String::from_utf8(it).map_err(|fault| fault.utf8_error()));
            Values::Labels { codes, labels: labels.collect::<Result<_, _>>()? }
        }
        _ => {
            return Err(ParquetError::NYI(format!(
                "the column {:?} holds neither text, numbers nor times",
                column.name()
            )));
        }
    })
}

/// The whole number in two's complement `bytes`.
fn big_endian(bytes: &[u8]) -> f64 {
    let sign = if bytes.first().is_some_and(|&byte| byte >= 0x80) { -1 } else { 0 };
    bytes.iter().fold(sign, |number: i128, &byte| number << 8 | i128::from(byte)) as f64
}
