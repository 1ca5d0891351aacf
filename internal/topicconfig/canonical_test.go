package topicconfig

import "testing"

func TestValuesAreSpeltAsKafkaDescribesThem(t *testing.T) {
	for _, c := range []struct {
		kind        Type
		given, want string
	}{
		{Long, " +020 ", "20"}, {Boolean, "FALSE", "false"}, {String, " lz4 ", "lz4"}, {List, "compact , delete,compact", "compact,delete"},
		{Double, ".10", "0.1"}, {Double, "1", "1.0"}, {Double, "0", "0.0"}, {Double, "0.00025", "2.5E-4"}, {Double, "1e-4", "1.0E-4"},
	} {
		if got := (Domain{Type: c.kind}).Canonical(c.given); got != c.want {
			t.Errorf("%v %q: got %q, want %q", c.kind, c.given, got, c.want)
		}
	}
	if Validate("cleanup.policy", "delete,") == nil {
		t.Error("a cleanup policy with an empty item was accepted")
	}
}
