package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"
)

// jsonRecord is one line of --json. Produce ignores the topic and the offset.
type jsonRecord struct {
	Topic     string `json:"topic"`
	Partition *int32 `json:"partition"`
	Offset    int64  `json:"offset"`
	Timestamp *int64 `json:"timestamp"` // In milliseconds since 1970.
	jsonPair
	Headers []jsonPair `json:"headers,omitempty"`
}

// jsonPair has each half as text or null, or in base64 if it is not UTF-8.
type jsonPair struct {
	Key         jsonText `json:"key,omitzero"`
	KeyBase64   []byte   `json:"key_base64,omitempty"`
	Value       jsonText `json:"value,omitzero"`
	ValueBase64 []byte   `json:"value_base64,omitempty"`
}

// jsonText tells null from absent, so that a slip makes no tombstone.
type jsonText struct {
	given bool
	text  *string
}

func (t jsonText) MarshalJSON() ([]byte, error) {
	var out bytes.Buffer
	err := encodeJSON(&out, t.text, "")
	return out.Bytes(), err
}

func (t *jsonText) UnmarshalJSON(data []byte) error {
	t.given = true
	if json.Unmarshal(data, &t.text) != nil {
		return errors.New("a key or a value must be a string or null")
	}
	return nil
}

func pairOf(key, value []byte) (p jsonPair) {
	p.Key, p.KeyBase64 = textOrBase64(key)
	p.Value, p.ValueBase64 = textOrBase64(value)
	return p
}

func textOrBase64(data []byte) (jsonText, []byte) {
	switch {
	case data == nil:
		return jsonText{given: true}, nil
	case utf8.Valid(data):
		return jsonText{true, new(string(data))}, nil
	}
	return jsonText{}, data
}

func (p jsonPair) bytes() (key, value []byte, err error) {
	if p.Key.given && p.KeyBase64 != nil || p.Value.given && p.ValueBase64 != nil {
		return nil, nil, errors.New("a field is there both as text and in base64")
	}
	if !p.Value.given && p.ValueBase64 == nil {
		return nil, nil, errors.New(`"value" is missing, which must be null for a tombstone`)
	}
	key, value = p.KeyBase64, p.ValueBase64
	if p.Key.text != nil {
		key = []byte(*p.Key.text)
	}
	if p.Value.text != nil {
		value = []byte(*p.Value.text)
	}
	return key, value, nil
}

func printJSONRecord(out io.Writer, r *kgo.Record) error {
	line := jsonRecord{Topic: r.Topic, Partition: &r.Partition, Offset: r.Offset, Timestamp: new(r.Timestamp.UnixMilli()), jsonPair: pairOf(r.Key, r.Value)}
	for _, header := range r.Headers {
		line.Headers = append(line.Headers, pairOf([]byte(header.Key), header.Value))
	}
	return encodeJSON(out, line, "")
}

func parseJSONRecord(line []byte) (*kgo.Record, error) {
	r, err := decodeJSONRecord(line)
	if err != nil {
		return nil, fmt.Errorf(`%w; write records as in {"key":"k","value":"v"}, or leave out --json to send the lines as they are`, err)
	}
	return r, nil
}

func decodeJSONRecord(line []byte) (r *kgo.Record, err error) {
	if !utf8.Valid(line) { // The decoder would replace such bytes in silence.
		return nil, errors.New("it is not UTF-8, and so needs key_base64 or value_base64")
	}
	var parsed jsonRecord
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&parsed); err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(line[decoder.InputOffset():])) > 0 {
		return nil, errors.New("text follows the record")
	}
	r = &kgo.Record{Partition: anyPartition}
	if r.Key, r.Value, err = parsed.bytes(); err != nil {
		return nil, err
	}
	if parsed.Partition != nil {
		r.Partition = *parsed.Partition
	}
	if parsed.Timestamp != nil {
		r.Timestamp = time.UnixMilli(*parsed.Timestamp)
	}
	for _, header := range parsed.Headers {
		key, value, err := header.bytes()
		if err != nil || key == nil {
			return nil, errors.New("each header needs one key and one value")
		}
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: string(key), Value: value})
	}
	return r, nil
}
