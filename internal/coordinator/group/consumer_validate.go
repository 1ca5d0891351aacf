package group

import (
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"regexp/syntax"

	"highwater/internal/kafka"
)

func validateHeartbeat(req *heartbeatRequest) error {
	blank := func(text *string) bool { return text != nil && strings.TrimSpace(*text) == "" }
	joining := req.MemberEpoch == joinEpoch
	var problem string
	switch {
	case (req.Version >= 1 || !joining && req.MemberEpoch != staticLeaveEpoch) && blank(&req.MemberID):
		problem = "MemberId can't be empty."
	case blank(&req.Group):
		problem = "GroupId can't be empty."
	case blank(req.InstanceID):
		problem = "InstanceId can't be empty."
	case blank(req.RackID):
		problem = "RackId can't be empty."
	case joining && req.RebalanceTimeoutMillis == -1:
		problem = "RebalanceTimeoutMs must be provided in first request."
	case joining && (req.Topics == nil || len(req.Topics) > 0):
		problem = "TopicPartitions must be empty when (re-)joining."
	case joining && req.SubscribedTopicNames == nil && req.SubscribedTopicRegex == nil:
		problem = "Either SubscribedTopicNames or SubscribedTopicRegex must be non-null when (re-)joining."
	case req.MemberEpoch == staticLeaveEpoch && req.InstanceID == nil:
		problem = "InstanceId can't be null."
	case req.MemberEpoch < staticLeaveEpoch:
		problem = "MemberEpoch is invalid."
	case max(len(req.MemberID), len(orZero(req.InstanceID)), len(orZero(req.RackID)), len(orZero(req.SubscribedTopicRegex))) > maxStringBytes,
		slices.ContainsFunc(req.SubscribedTopicNames, func(name string) bool { return len(name) > maxStringBytes }):
		problem = "A string is longer than 32767 bytes."
	default:
		return validatePattern(orZero(req.SubscribedTopicRegex))
	}
	return kafka.Errorf(kerr.InvalidRequest, "%s", problem)
}

func validatePattern(pattern string) error {
	if pattern == "" {
		return nil
	}
	if err := checkPatternSize(pattern); err != nil {
		return err
	}
	if _, err := regexp.Compile(pattern); err != nil {
		return kafka.Errorf(kerr.InvalidRegularExpression, "SubscribedTopicRegex `%s` is not a valid regular expression: %s.",
			pattern, strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	}
	return nil
}

// maxPatternSteps bounds a compiled regex, which counted repeats can make
// thousands of times the size of its text.
const maxPatternSteps = 100_000

// checkPatternSize leaves a pattern that does not parse to the compiler.
func checkPatternSize(pattern string) error {
	if re, err := syntax.Parse(pattern, syntax.Perl); err == nil && patternSteps(re) > maxPatternSteps {
		return kafka.Errorf(kerr.InvalidRegularExpression, "SubscribedTopicRegex is over the limit of %d steps, with its repeats written out.", maxPatternSteps)
	}
	return nil
}

func patternSteps(re *syntax.Regexp) int {
	steps := 1
	if re.Op == syntax.OpLiteral {
		steps = len(re.Rune)
	}
	for _, sub := range re.Sub {
		steps += patternSteps(sub)
	}
	return steps * max(re.Min, re.Max, 1)
}
