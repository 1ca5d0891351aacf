package cli

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/words"
)

const (
	// largestBatch stays below the default of socket.request.max.bytes.
	largestBatch = 99 << 20
	// usualBatch, the default of max.message.bytes, is for those who may not see a topic's own.
	usualBatch = 1048588
	// recordOverhead is the least that a batch adds to its only record.
	recordOverhead = 68
	// stickyBytes of records without keys go to one partition before the next.
	stickyBytes = 64 << 10
)

type producer struct {
	remote
	format      lineFormat
	headerFlags []string
	partition   int32
	repartition bool

	headers  []kgo.RecordHeader
	topic    topicLayout
	maxBatch int
}

func newProduceCommand() *cobra.Command {
	var p producer
	cmd := &cobra.Command{
		Use:   "produce TOPIC",
		Short: "Write each line of standard input as a record",
		Long: `Write each line of standard input as a record, with acks=all and no duplicates.

Lines end in LF or CRLF. It stops at the first line that fails, says how many
were acknowledged, and succeeds only if all were. With --json, each line is a
record as ` + "`broker consume --json`" + ` prints it, and keeps its partition and time.`,
		Example: `  echo hello | broker produce orders
  broker produce orders --key-separator : --header source=import < orders.txt
  echo 'order-17:NULL' | broker produce orders --key-separator : --null NULL
  broker consume orders --to-end --json | broker produce orders-copy --json`,
		Args:              needs("TOPIC"),
		ValidArgsFunction: p.completeTopic,
		RunE:              p.run,
	}
	p.register(cmd)
	cmd.Flag("json").Usage = "read a JSON record from each line"
	p.format.register(cmd)
	cmd.Flags().StringArrayVarP(&p.headerFlags, "header", "H", nil, "add a header to every record, as `key=value`; may be repeated")
	cmd.Flags().Int32VarP(&p.partition, "partition", "p", 0, "write to partition `N` (default by key, as the Java client chooses)")
	cmd.Flags().BoolVar(&p.repartition, "repartition", false, "with --json, choose partitions by key, whatever the lines say")
	return cmd
}

func (p *producer) run(cmd *cobra.Command, args []string) error {
	if err := p.checkFlags(cmd); err != nil {
		return err
	}
	err := p.ask(cmd.Context(), func(ctx context.Context, client *kgo.Client) error { return p.study(ctx, client, args[0]) })
	if err != nil {
		return err
	}
	client, err := p.connect(cmd.Context(),
		kgo.DefaultProduceTopic(p.topic.name), kgo.ProducerBatchMaxBytes(int32(p.maxBatch)), kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.RecordPartitioner(namedOrBy{kgo.UniformBytesPartitioner(stickyBytes, false, true, nil)}),
		kgo.MaxBufferedRecords(2*maxPendingLines), kgo.StopProducerOnDataLossDetected())
	if err != nil {
		return err
	}
	defer client.Close()

	maxLine := p.maxBatch + len(p.format.separator) + 2*len(p.format.null)
	if p.json {
		maxLine = 16 * p.maxBatch // Escapes and field names make a line longer than its record.
	}
	s := sender{producer: p, client: client, typed: isTerminal(cmd.InOrStdin())}
	if s.typed {
		cmd.PrintErrln("Type one record on each line, and Ctrl-D to end.")
	}
	reading, stopReading := context.WithCancel(cmd.Context())
	defer stopReading()
	if err := s.sendAll(cmd.Context(), readLines(reading, cmd.InOrStdin(), maxLine)); err != nil {
		return fmt.Errorf("%w; %d of the %s read had been acknowledged", err, s.acknowledged, words.Count(s.read, "line"))
	}
	cmd.PrintErrf("%s acknowledged.\n", words.Count(s.acknowledged, "line"))
	return nil
}

func (p *producer) checkFlags(cmd *cobra.Command) error {
	for _, pair := range p.headerFlags {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return usagef(cmd, "--header takes key=value, not %q", pair)
		}
		p.headers = append(p.headers, kgo.RecordHeader{Key: key, Value: []byte(value)})
	}
	switch fixed := cmd.Flags().Changed("partition"); {
	case p.partition < 0:
		return usagef(cmd, "--partition must be 0 or more")
	case p.repartition && (fixed || !p.json):
		return usagef(cmd, "--repartition goes with --json, and without --partition")
	case !fixed:
		p.partition = anyPartition
	}
	return p.format.check(cmd, p.json)
}

// study learns the topic's partitions, and how large a batch it takes.
func (p *producer) study(ctx context.Context, client *kgo.Client, name string) (err error) {
	if p.topic, err = lookUpTopic(ctx, client, name); err != nil {
		return err
	}
	settings, err := readSettings(ctx, client, kmsg.ConfigResourceTypeTopic, true, name)
	if err != nil {
		return err
	}
	const leastClientLimit = 512
	limit, _ := strconv.Atoi(settings[name]["max.message.bytes"])
	if settings[name] == nil {
		limit = usualBatch
	}
	p.maxBatch = min(max(limit, leastClientLimit), largestBatch)
	return p.topic.has(max(p.partition, 0))
}

func (p *producer) isBlank(line []byte) bool { return p.json && len(bytes.TrimSpace(line)) == 0 }

// record turns a line into a record that the topic should take.
func (p *producer) record(line []byte) (*kgo.Record, error) {
	parse := p.format.parse
	if p.json {
		parse = parseJSONRecord
	}
	r, err := parse(line)
	if err != nil {
		return nil, err
	}
	r.Headers = append(r.Headers, p.headers...)
	if p.partition != anyPartition || p.repartition {
		r.Partition = p.partition
	} else if err := p.topic.has(r.Partition); err != nil && r.Partition != anyPartition {
		return nil, fmt.Errorf("%w, or add --repartition", err)
	}
	size := recordOverhead + len(r.Key) + len(r.Value)
	for _, header := range r.Headers {
		size += len(header.Key) + len(header.Value)
	}
	if size > p.maxBatch {
		return nil, errTooLong
	}
	return r, nil
}

// namedOrBy uses a record's own partition if it has one.
type namedOrBy struct{ kgo.Partitioner }

func (n namedOrBy) ForTopic(topic string) kgo.TopicPartitioner {
	return namedOrByInTopic{n.Partitioner.ForTopic(topic).(kgo.TopicBackupPartitioner)}
}

type namedOrByInTopic struct{ kgo.TopicBackupPartitioner }

func (n namedOrByInTopic) RequiresConsistency(r *kgo.Record) bool {
	return r.Partition != anyPartition || n.TopicBackupPartitioner.RequiresConsistency(r)
}

func (n namedOrByInTopic) PartitionByBackup(r *kgo.Record, count int, backup kgo.TopicBackupIter) int {
	if r.Partition != anyPartition {
		return int(r.Partition)
	}
	return n.TopicBackupPartitioner.PartitionByBackup(r, count, backup)
}
