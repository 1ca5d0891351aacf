package topicconfig

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kerr"
)

func TestDefaultsAreKafkas(t *testing.T) {
	want := &Config{
		SegmentBytes: 1 << 30, SegmentAge: 7 * 24 * time.Hour, SegmentIndexBytes: 10 << 20, IndexIntervalBytes: 4096,
		MaxMessageBytes: 1<<20 + 12, FlushMessages: math.MaxInt64, FlushInterval: math.MaxInt64, MinISR: 1,
		Compression: "producer", GzipLevel: -1, LZ4Level: 9, ZstdLevel: 3,
		Delete: true, Retention: 7 * 24 * time.Hour, RetentionBytes: -1,
		DeleteRetention: 24 * time.Hour, MaxCompactionLag: math.MaxInt64, MinCleanableRatio: 0.5, MaxDecompressedBytes: 2147483639,
		TimestampBeforeMax: math.MaxInt64, TimestampAfterMax: 3600000,
	}
	if diff := cmp.Diff(want, Resolve()); diff != "" {
		t.Error(diff)
	}
	for _, setting := range Settings {
		if err := Validate(setting.Name, setting.Default); err != nil {
			t.Error(err)
		}
	}
}

func TestLaterLayersWin(t *testing.T) {
	broker := map[string]string{"segment.ms": "5", MinISRKey: "2", "max.message.bytes": "100"}
	topic := map[string]string{
		MinISRKey: " 3 ", "max.message.bytes": "plenty", "segment.bytes": "512",
		"unclean.leader.election.enable": "TRUE", "message.timestamp.type": "LogAppendTime",
	}
	want := Resolve()
	want.SegmentAge, want.MinISR, want.MaxMessageBytes, want.SegmentBytes = 5*time.Millisecond, 3, 100, 512
	want.UncleanElection, want.LogAppendTime = true, true
	if diff := cmp.Diff(want, Resolve(broker, topic)); diff != "" {
		t.Error(diff)
	}
}

func TestValidateHoldsValuesToTheirDomain(t *testing.T) {
	for _, tc := range []struct {
		name      string
		good, bad []string
	}{
		{"segment.bytes", []string{"1048576", " 2147483647 "}, []string{"1048575", "2147483648", "1MB", "1e7", ""}},
		{"flush.messages", []string{"1", never}, []string{"0", "9223372036854775808"}},
		{"compression.gzip.level", []string{"-1", "1", "9"}, []string{"0", "10", "-2"}},
		{"compression.type", []string{"zstd"}, []string{"none", "ZSTD", ""}},
		{"unclean.leader.election.enable", []string{"True", "false"}, []string{"1", "yes"}},
		{"cleanup.policy", []string{"", "compact", "compact, delete"}, []string{"none", "compact,erase"}},
		{"min.cleanable.dirty.ratio", []string{"0", "0.01", "1.0"}, []string{"1.1", "-0.1", "NaN", "half"}},
		{"retention.ms", []string{"-1", never}, []string{"-2", strings.Repeat("0", MaxValueBytes+1)}},
		{"remote.storage.enable", []string{"false"}, []string{"true", " TRUE "}},
		{"leader.replication.throttled.replicas", []string{"", "*", "0:1, 12:3"}, []string{"first", "*,0:1", "0:-1", "0"}},
		{"no.such.setting", nil, []string{"1"}},
		{"log.roll.ms", nil, []string{"1"}},
	} {
		for _, value := range tc.good {
			if err := Validate(tc.name, value); err != nil {
				t.Errorf("%s=%q: %v", tc.name, value, err)
			}
		}
		for _, value := range tc.bad {
			err := Validate(tc.name, value)
			if !errors.Is(err, kerr.InvalidConfig) || !strings.Contains(err.Error(), tc.name) {
				t.Errorf("%s=%q: got %v, want INVALID_CONFIG naming the setting", tc.name, value, err)
			}
		}
	}
}
