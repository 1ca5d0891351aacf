package topicconfig

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Canonical spells a value as Kafka describes it, so that a tool which compares
// settings finds the same text on both. What does not parse is only trimmed.
func (d Domain) Canonical(value string) string {
	value = strings.TrimSpace(value)
	switch d.Type {
	case Boolean:
		return strings.ToLower(value)
	case Short, Int, Long:
		if n, err := strconv.ParseInt(value, 10, 64); err == nil {
			return strconv.FormatInt(n, 10)
		}
	case Double:
		if f, err := strconv.ParseFloat(value, 64); err == nil && !math.IsNaN(f) && !math.IsInf(f, 0) {
			return javaDouble(f)
		}
	case List:
		var items []string
		seen := make(map[string]bool)
		for _, item := range SplitList(value) {
			if !seen[item] {
				seen[item], items = true, append(items, item)
			}
		}
		return strings.Join(items, ",")
	}
	return value
}

// javaDouble always has a fraction, and an exponent outside 0.001 to 10,000,000.
func javaDouble(f float64) string {
	withFraction := func(digits string) string {
		if !strings.Contains(digits, ".") {
			return digits + ".0"
		}
		return digits
	}
	if size := math.Abs(f); size == 0 || size >= 1e-3 && size < 1e7 {
		return withFraction(strconv.FormatFloat(f, 'f', -1, 64))
	}
	digits, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'e', -1, 64), "e")
	power, _ := strconv.Atoi(exponent) // FormatFloat wrote it.
	return fmt.Sprint(withFraction(digits), "E", power)
}
