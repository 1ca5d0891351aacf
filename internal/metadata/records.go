package metadata

import (
	"slices"
	"time"

	"highwater/internal/format"
	"highwater/internal/kafka"
)

// Entry is one decision: records that take effect together or not at all.
type Entry struct {
	// Base is the Revision of the image that it was decided on. On any other
	// image the entry is skipped.
	Base    uint64   `json:"base"`
	Records []Record `json:"records"`
}

// Record is one change to the image. Exactly one field is set.
type Record struct {
	SetFormatLevel     *format.Level      `json:"setFormatLevel,omitempty"`
	RegisterBroker     *Broker            `json:"registerBroker,omitempty"`
	ChangeBroker       *BrokerChange      `json:"changeBroker,omitempty"`
	UnregisterBroker   *int32             `json:"unregisterBroker,omitempty"`
	CreateTopic        *Topic             `json:"createTopic,omitempty"`
	DeleteTopic        *kafka.UUID        `json:"deleteTopic,omitempty"`
	ChangePartition    *PartitionChange   `json:"changePartition,omitempty"`
	AddPartitions      *PartitionAddition `json:"addPartitions,omitempty"`
	SetConfig          *ConfigChange      `json:"setConfig,omitempty"`
	ReserveProducerIDs *int64             `json:"reserveProducerIDs,omitempty"` // all below this one
	SetQuotas          *QuotaChange       `json:"setQuotas,omitempty"`
	ChangeACLs         *ACLChange         `json:"changeACLs,omitempty"`
	SetDecoyKey        []byte             `json:"setDecoyKey,omitempty"` // comes with the first user
	SetUser            *UserChange        `json:"setUser,omitempty"`
	RestorePast        *Past              `json:"restorePast,omitempty"`
	NextRecords
}

// Level returns the lowest format level that has r. A new kind of record, or a
// new field in one, belongs to a new level.
func (r Record) Level() format.Level { return r.level() }

// BrokerChange fences, unfences or stops a registered broker, and adds to its
// offline directories.
type BrokerChange struct {
	ID       int32 `json:"id"`
	Fenced   bool  `json:"fenced,omitempty"`
	Stopping bool  `json:"stopping,omitempty"`

	// Cause and Time explain a fencing. Without them the earlier ones stand.
	Cause string    `json:"cause,omitempty"`
	Time  time.Time `json:"time,omitzero"`

	FailedDirectories []kafka.UUID `json:"failedDirectories,omitempty"`
}

// PartitionChange replaces a partition's state, and extends its history if it
// has a Cause.
type PartitionChange struct {
	Topic kafka.UUID `json:"topic"`
	Index int32      `json:"index"`
	State Partition  `json:"state"` // without History
	Cause string     `json:"cause,omitempty"`
	Time  time.Time  `json:"time,omitzero"`
}

// PartitionAddition appends partitions to a topic.
type PartitionAddition struct {
	Topic      kafka.UUID   `json:"topic"`
	Partitions []*Partition `json:"partitions"`
}

// ConfigChange replaces everything that is set on a resource.
type ConfigChange struct {
	Resource Resource          `json:"resource"`
	Values   map[string]string `json:"values,omitempty"`
}

// Past ends a snapshot, with what the entries it replaces had left behind.
type Past struct {
	DeletedTopics []kafka.UUID `json:"deletedTopics,omitempty"`
	ConfigVersion uint64       `json:"configVersion"`
}

// snapshot returns the records that build im from the empty image.
func (im *Image) snapshot() Entry {
	records := []Record{{SetFormatLevel: &im.FormatLevel}, {ReserveProducerIDs: &im.NextProducerID}}
	for _, b := range im.brokers {
		records = append(records, Record{RegisterBroker: b})
	}
	for t := range im.Topics() {
		records = append(records, Record{CreateTopic: t})
	}
	for _, r := range im.Configured() {
		records = append(records, Record{SetConfig: &ConfigChange{Resource: r, Values: im.configs[r]}})
	}
	for _, e := range im.QuotaEntities() {
		records = append(records, Record{SetQuotas: &QuotaChange{Entity: e, Values: im.quotas[e]}})
	}
	if im.acls.Len() > 0 {
		records = append(records, Record{ChangeACLs: &ACLChange{Added: slices.Collect(im.acls.All())}})
	}
	records = slices.Concat(records, im.userRecords(), im.nextRecords())
	past := &Past{DeletedTopics: im.deleted, ConfigVersion: im.configVersion}
	return Entry{Base: im.Revision, Records: append(records, Record{RestorePast: past})}
}
