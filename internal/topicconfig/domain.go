package topicconfig

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Type is a setting's type, numbered as in a DescribeConfigs reply.
type Type int8

// The types that settings have.
const (
	Boolean Type = 1
	String  Type = 2
	Int     Type = 3
	Short   Type = 4
	Long    Type = 5
	Double  Type = 6
	List    Type = 7
	// Password is a string that is never shown.
	Password Type = 9
)

// String returns the type's name in Kafka's documentation.
func (t Type) String() string {
	return [...]string{Boolean: "boolean", String: "string", Int: "int", Short: "short", Long: "long", Double: "double", List: "list", Password: "password"}[t]
}

// Domain is the set of values that a setting accepts. Broker settings use it
// too, so that a value reads the same wherever it is set.
type Domain struct {
	Type     Type
	Min, Max int64    // The range of a number.
	Choices  []string // Limits a string or a list's items. For a number, the values allowed outside its range.

	refuse func(value string) error // If set, it may turn down a value that the rest allows.
}

// AtLeast returns the numbers of type t from lowest up.
func AtLeast(t Type, lowest int64) Domain { return Between(t, lowest, t.greatest()) }

// Between returns the numbers of type t in a closed range.
func Between(t Type, lowest, highest int64) Domain {
	return Domain{Type: t, Min: lowest, Max: highest}
}

// OneOf returns the strings among choices.
func OneOf(choices ...string) Domain { return Domain{Type: String, Choices: choices} }

func (t Type) greatest() int64 {
	switch t {
	case Short:
		return math.MaxInt16
	case Int:
		return math.MaxInt32
	default:
		return math.MaxInt64
	}
}

func (t Type) isNumber() bool { return t == Short || t == Int || t == Long || t == Double }

// Check returns nil if value is in the domain, and otherwise what is expected.
// As in Kafka, space around a value does not count.
func (d Domain) Check(value string) error {
	trimmed := strings.TrimSpace(value)
	switch ok := d.contains(trimmed); {
	case ok && d.refuse != nil:
		return d.refuse(trimmed)
	case ok:
		return nil
	case d.Type == Double:
		return fmt.Errorf("%.100q is not a number from %d to %d", value, d.Min, d.Max)
	case d.Type.isNumber():
		return fmt.Errorf("%.100q is not a whole number from %d to %d%s", value, d.Min, d.Max, d.exceptions())
	default:
		return fmt.Errorf("%.100q is not among %s", value, d)
	}
}

func (d Domain) contains(value string) bool {
	switch {
	case d.Type == Boolean:
		return strings.EqualFold(value, "true") || strings.EqualFold(value, "false")
	case d.Type == Double:
		f, err := strconv.ParseFloat(value, 64)
		return err == nil && float64(d.Min) <= f && (f <= float64(d.Max) || d.Max == Double.greatest())
	case d.Type.isNumber():
		n, err := strconv.ParseInt(value, 10, 64)
		return err == nil && (d.Min <= n && n <= d.Max || slices.Contains(d.Choices, value))
	case d.Choices == nil:
		return true
	case d.Type == List:
		return !slices.ContainsFunc(SplitList(value), func(item string) bool { return !slices.Contains(d.Choices, item) })
	default:
		return slices.Contains(d.Choices, value)
	}
}

// String describes the domain for a manual. It is empty if any value will do.
func (d Domain) String() string {
	switch {
	case d.Type == Boolean:
		return "true, false"
	case !d.Type.isNumber():
		// The empty choice leaves a setting unset, which needs no mention.
		return strings.Join(slices.DeleteFunc(slices.Clone(d.Choices), func(choice string) bool { return choice == "" }), ", ")
	case d.Min == math.MinInt64:
		return ""
	case d.Max == d.Type.greatest():
		return fmt.Sprintf("%d or more%s", d.Min, d.exceptions())
	default:
		return fmt.Sprintf("%d to %d%s", d.Min, d.Max, d.exceptions())
	}
}

func (d Domain) exceptions() string {
	if len(d.Choices) == 0 {
		return ""
	}
	return ", or " + strings.Join(d.Choices, ", ")
}

func refuseEmptyItems(list string) error {
	if list != "" && len(SplitList(list)) <= strings.Count(list, ",") {
		return fmt.Errorf("%.100q has an empty item", list)
	}
	return nil
}

// SplitList returns the trimmed, non-empty items of a comma-separated list.
func SplitList(value string) []string {
	var items []string
	for item := range strings.SplitSeq(value, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
