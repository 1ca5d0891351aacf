package controller

import (
	"fmt"
	"iter"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/quota"
)

// draft is one decision in the making.
type draft struct {
	// image shows the draft's changes to brokers and settings, but not others to
	// topics and partitions: so a draft changes each of those at most once.
	image    *metadata.Image
	now      time.Time
	settings *Settings
	// mutations admits the partitions that it creates or deletes.
	mutations *quota.Mutations

	records []metadata.Record
	notes   []note

	lossyElections int64
	resolved       resolution // the latest
}

// note is a line for the log, should the draft be committed.
type note struct {
	level   zapcore.Level
	message string
	fields  []zap.Field
}

func (d *draft) add(r metadata.Record) { d.records = append(d.records, r) }

// addVisibly adds records that the rest of the decision must see.
func (d *draft) addVisibly(records ...metadata.Record) {
	next, err := d.image.With(records...)
	if err != nil {
		panic(fmt.Sprintf("the controller wrote a record that does not apply: %v", err))
	}
	d.image = next
	d.records = append(d.records, records...)
}

func (d *draft) log(level zapcore.Level, message string, fields ...zap.Field) {
	d.notes = append(d.notes, note{level, message, fields})
}

// partition is a partition's state together with its place in the image.
type partition struct {
	*metadata.Partition
	topic *metadata.Topic
	index int32
}

func (p partition) id() kafka.PartitionID {
	return kafka.PartitionID{Topic: p.topic.ID, Index: p.index}
}

func (p partition) name() kafka.TopicPartition {
	return kafka.TopicPartition{Topic: p.topic.Name, Partition: p.index}
}

// minISR is the ISR size below which p's high watermark stands still.
func (p partition) minISR(im *metadata.Image) int { return min(im.MinISR(p.topic), len(p.Replicas)) }

// formerMinISR is minISR under the settings, its topic's included, of an earlier image.
func (p partition) formerMinISR(before *metadata.Image) int {
	p.topic = before.TopicByID(p.topic.ID)
	return p.minISR(before)
}

func partitions(im *metadata.Image) iter.Seq[partition] {
	return func(yield func(partition) bool) {
		for t := range im.Topics() {
			for i, p := range t.Partitions {
				if !yield(partition{p, t, int32(i)}) {
					return
				}
			}
		}
	}
}

func findPartition(im *metadata.Image, name string, index int32) (partition, error) {
	topic := im.Topic(name)
	switch {
	case topic == nil:
		return partition{}, kafka.Errorf(kerr.UnknownTopicOrPartition, "there is no such topic")
	case topic.Partition(index) == nil:
		return partition{}, kafka.Errorf(kerr.UnknownTopicOrPartition, "the topic has no partition %d", index)
	}
	return partition{topic.Partition(index), topic, index}, nil
}
