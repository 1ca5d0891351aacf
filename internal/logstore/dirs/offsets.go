package dirs

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"highwater/internal/kafka"
)

// offsets is the contents of a checkpoint file. The file is lines of text: the
// version, the number of entries, and "<topic> <partition> <offset>" for each.
type offsets map[kafka.TopicPartition]kafka.Offset

const offsetsVersion = "0"

func (o offsets) encode() []byte {
	text := fmt.Appendf(nil, "%s\n%d\n", offsetsVersion, len(o))
	for _, tp := range slices.SortedFunc(maps.Keys(o), kafka.TopicPartition.Compare) {
		text = fmt.Appendf(text, "%s %d %d\n", tp.Topic, tp.Partition, o[tp])
	}
	return text
}

func parseOffsets(data []byte) (offsets, error) {
	text, whole := strings.CutSuffix(string(data), "\n")
	lines := strings.Split(text, "\n")
	switch {
	case !whole || len(lines) < 2:
		return nil, errors.New("it is cut short")
	case lines[0] != offsetsVersion:
		return nil, fmt.Errorf("line 1 is not version %s", offsetsVersion)
	}
	parsed := offsets{}
	for i, line := range lines[2:] {
		topic, rest, _ := strings.Cut(line, " ")
		partition, number, _ := strings.Cut(rest, " ")
		tp, ok := parsePartition(topic, partition)
		offset, err := strconv.ParseUint(number, 10, 63)
		if _, repeated := parsed[tp]; !ok || repeated || err != nil {
			return nil, fmt.Errorf("line %d is not a new partition and its offset", i+3)
		}
		parsed[tp] = kafka.Offset(offset)
	}
	if lines[1] != strconv.Itoa(len(parsed)) {
		return nil, fmt.Errorf("line 2 does not count its %d entries", len(parsed))
	}
	return parsed, nil
}
