package kafka

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
)

func TestTopicNamesThatCouldEscapeADirectoryAreRefused(t *testing.T) {
	for _, name := range []string{"", ".", "..", "../x", "a/b", "a b", "a\x00", "é", strings.Repeat("a", 250)} {
		if err := ValidateTopicName(name); !errors.Is(err, kerr.InvalidTopicException) {
			t.Errorf("ValidateTopicName(%q) = %v", name, err)
		}
	}
	for _, name := range []string{"a", "...", "A.b_c-9", strings.Repeat("a", 249)} {
		if err := ValidateTopicName(name); err != nil {
			t.Errorf("ValidateTopicName(%q) = %v", name, err)
		}
	}
}

func TestErrorsKeepTheirCodeThroughWrapping(t *testing.T) {
	err := fmt.Errorf("appending: %w", Errorf(kerr.KafkaStorageError, "disk: %w", io.ErrShortWrite))
	if ErrorCode(err) != kerr.KafkaStorageError.Code || !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("code %d of %v", ErrorCode(err), err)
	}
	if got := *ErrorMessage(err); got != "appending: disk: short write" {
		t.Errorf("message %q", got)
	}
	if ErrorCode(nil) != 0 || ErrorMessage(nil) != nil || ErrorCode(io.EOF) != -1 {
		t.Error("nil must be code 0 with no message, and a foreign error code -1")
	}
}

func TestUUIDsRoundTripThroughText(t *testing.T) {
	id := NewUUID()
	if parsed, err := ParseUUID(id.String()); err != nil || parsed != id || id.IsZero() {
		t.Errorf("ParseUUID(%s) = %s, %v", id, parsed, err)
	}
	if _, err := ParseUUID("short"); err == nil {
		t.Error("a short id was accepted")
	}
}
