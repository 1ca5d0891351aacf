package api

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
)

var errNamedTwice = kafka.Errorf(kerr.InvalidRequest, "the request names this more than once")

// distinct returns the first item with each key, and the keys that came again.
// As in Kafka, a repeated item gets one refusal, whatever its caller may do.
func distinct[Q any, K comparable](asked []Q, key func(Q) K) (first []Q, repeated map[K]bool) {
	repeated = make(map[K]bool, len(asked))
	for _, item := range asked {
		k := key(item)
		_, seen := repeated[k]
		if repeated[k] = seen; !seen {
			first = append(first, item)
		}
	}
	return first, repeated
}

// screened answers a request's items in their order: by refuse those that check
// finds fault with, and by serve the rest. A repeated item may get one answer.
func screened[Q, A any](asked []Q, check func(Q) error, refuse func(Q, error) A, serve func([]Q) []A) (answers []A) {
	var passed []Q
	faults := make([]error, len(asked))
	for i, item := range asked {
		if faults[i] = check(item); faults[i] == nil {
			passed = append(passed, item)
		}
	}
	var served []A
	if len(passed) == len(asked) {
		return serve(asked)
	} else if len(passed) > 0 {
		served = serve(passed)
	}
	for i, item := range asked {
		if faults[i] != nil {
			answers = append(answers, refuse(item, faults[i]))
		} else if len(served) > 0 {
			answers, served = append(answers, served[0]), served[1:]
		}
	}
	return answers
}
