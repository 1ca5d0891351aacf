// Package recordtest builds and reads record batches in a line, for tests.
package recordtest

import (
	"encoding/binary"
	"errors"
	"strconv"
	"time"

	"highwater/internal/record"
)

// Batch returns what a plain producer would send for values, now.
func Batch(values ...string) record.Batch { return Build(record.Builder{}, values...) }

// Idempotent is Batch from an idempotent producer, starting at sequence seq.
func Idempotent(id int64, epoch int16, seq int32, values ...string) record.Batch {
	return Build(record.Builder{Producer: &record.Producer{ID: id, Epoch: epoch, Sequence: seq}}, values...)
}

// Build is Batch with the builder's codec, offset, epoch and producer.
func Build(builder record.Builder, values ...string) record.Batch {
	now := time.Now().UnixMilli()
	for _, value := range values {
		builder.Append(now, nil, []byte(value))
	}
	return builder.Build()
}

// Timed returns a batch with a record for each timestamp, whose value is that
// timestamp in decimal.
func Timed(timestamps ...int64) record.Batch {
	var builder record.Builder
	for _, timestamp := range timestamps {
		builder.Append(timestamp, nil, strconv.AppendInt(nil, timestamp, 10))
	}
	return builder.Build()
}

// Values returns the values in a run of batches. Like a consumer it ignores a
// partial batch at the end. It panics on a damaged one.
func Values(data []byte) []string {
	var values []string
	for {
		batch, rest, err := record.Next(data)
		if errors.Is(err, record.ErrPartial) {
			return values
		}
		if err == nil {
			err = errors.Join(batch.CheckCRC(), batch.Each(func(r record.Record) bool {
				values = append(values, string(r.Value))
				return true
			}))
		}
		if err != nil {
			panic(err)
		}
		data = rest
	}
}

// Header returns one header, in the form of Record.Headers.
func Header(key string, value []byte) []byte {
	const one, null = 1, -1
	encoded := append(binary.AppendVarint(binary.AppendVarint(nil, one), int64(len(key))), key...)
	if value == nil {
		return binary.AppendVarint(encoded, null)
	}
	return append(binary.AppendVarint(encoded, int64(len(value))), value...)
}
