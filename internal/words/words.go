// Package words spells numbers for people, so that every command and the status
// page spell them alike. Nothing should parse what it returns.
package words

import (
	"fmt"
	"strings"
	"time"
)

// Count gives "1 partition" or "2 partitions".
func Count[N int | int32 | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// IDs gives node ids as 1,2,3, in the order that they have.
func IDs(ids []int32) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(ids), "[]"), " ", ",")
}

// Size gives bytes in a binary unit, such as 1.5 GiB. A negative number, which is
// how the protocol says unknown, gives nothing.
func Size(bytes int64) string {
	if bytes < 0 {
		return ""
	}
	if bytes < 1<<10 {
		return fmt.Sprint(bytes, " B")
	}
	value, unit := float64(bytes)/(1<<10), 0
	for ; value >= 1<<10; unit++ {
		value /= 1 << 10
	}
	return fmt.Sprintf("%.1f %ciB", value, "KMGTPE"[unit])
}

// Span gives a duration in its two largest units, such as 3m12s or 2d5h.
func Span(d time.Duration) string {
	const day = 24 * time.Hour
	switch d = max(d, 0).Round(time.Second); {
	case d >= day:
		return fmt.Sprintf("%dd%dh", d/day, d%day/time.Hour)
	case d >= time.Hour:
		return fmt.Sprintf("%dh%dm", d/time.Hour, d%time.Hour/time.Minute)
	}
	return d.String()
}
