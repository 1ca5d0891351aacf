package record_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/record"
	"highwater/internal/record/recordtest"
	"highwater/internal/topicconfig"
)

func TestOnlyACompressedRecordIsHeldToTheDecompressedLimit(t *testing.T) {
	rules := record.Rules{Topic: topicconfig.Resolve(map[string]string{
		"max.decompressed.message.bytes": "100", "message.timestamp.type": "LogAppendTime",
	})}
	for _, test := range []struct {
		codec record.Codec
		size  int
		want  error
	}{{record.Gzip, 90, nil}, {record.Gzip, 101, kerr.InvalidRecord}, {record.None, 101, nil}} {
		batch := recordtest.Build(record.Builder{Codec: test.codec}, strings.Repeat("a", 90), strings.Repeat("b", test.size))
		if _, err := record.Accept(batch, rules); !errors.Is(err, test.want) {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}
