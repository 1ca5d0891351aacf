package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/internal/kafka"
	"highwater/internal/words"
)

const (
	// lull is how long a poll waits before the consumer asks why nothing comes.
	lull           = 500 * time.Millisecond
	maxPollRecords = 1000
)

type consumer struct {
	remote
	format               lineFormat
	from                 position
	group                string
	numbers              []int32
	count                int64
	toEnd, committedOnly bool

	topic   topicLayout
	client  *kgo.Client
	starts  offsets // Not changed once reading has begun.
	ends    offsets // As they were at the start.
	next    offsets // With --to-end, how far each unfinished partition has come.
	printed int64
}

func newConsumeCommand() *cobra.Command {
	c := consumer{from: earliestPosition}
	cmd := &cobra.Command{
		Use:   "consume TOPIC",
		Short: "Print a topic's records, one on each line",
		Long: `Print a topic's records, one on each line, until Ctrl-C, --count or --to-end.

Bytes go to a pipe or a file as they are; on a terminal, control characters are
spelled out. In a group, it commits what it has printed, and --from applies only
where the group has no offset.

` + positionHelp,
		Example: `  broker consume orders --to-end
  broker consume orders --from 15m --key-separator : --show partition,offset,time,headers
  broker consume orders --partition 2 --from 1500 --count 1 --json
  broker consume orders --group billing --read-committed`,
		Args:              needs("TOPIC"),
		ValidArgsFunction: c.completeTopic,
		RunE:              c.run,
	}
	c.register(cmd)
	c.format.register(cmd)
	cmd.Flags().StringSliceVar(&c.format.show, "show", nil, "print these `FIELDS` first, with tabs between: partition, offset, time, headers")
	cmd.Flags().Var(&c.from, "from", "start at this `POSITION` of each partition")
	cmd.Flags().StringVarP(&c.group, "group", "g", "", "read as a member of `GROUP`")
	cmd.Flags().Int32SliceVarP(&c.numbers, "partition", "p", nil, "read only the partitions with these `NUMBERS`")
	cmd.Flags().Int64VarP(&c.count, "count", "n", 0, "stop after `N` records")
	cmd.Flags().BoolVarP(&c.toEnd, "to-end", "e", false, "stop at the end, as it was when the command began")
	cmd.Flags().BoolVar(&c.committedOnly, "read-committed", false, "leave out aborted transactions, and stop short of open ones")
	cmd.Flag("partition").DefValue = "" // Else the help shows [].
	_ = cmd.RegisterFlagCompletionFunc("group", c.completeGroups)
	completeWords(cmd, "from", "start", "end")
	completeWords(cmd, "show", shownFields...)
	return cmd
}

func (c *consumer) run(cmd *cobra.Command, args []string) error {
	if err := cmp.Or(atLeastOne(cmd, "count", c.count), c.format.check(cmd, c.json)); err != nil {
		return err
	}
	if cmd.Flags().Changed("group") && (c.group == "" || len(c.numbers) > 0) {
		return usagef(cmd, "--group needs a name, and chooses the partitions itself, without --partition")
	}
	if err := c.ask(cmd.Context(), func(ctx context.Context, client *kgo.Client) error { return c.locate(ctx, client, args[0]) }); err != nil {
		return err
	}
	// The client outlives Ctrl-C, to commit and to leave its group.
	life, end := context.WithCancel(context.WithoutCancel(cmd.Context()))
	defer end()
	client, err := c.connect(cmd.Context(), append(c.clientOptions(), kgo.WithContext(life))...)
	if err != nil {
		return err
	}
	c.client = client
	err = c.whileWatching(cmd.Context(), func(ctx context.Context) error { return c.copyTo(ctx, cmd.OutOrStdout()) })
	if cmd.Context().Err() != nil && err != nil {
		if err = nil; c.toEnd || c.count > 0 {
			err = fmt.Errorf("%w after %s", errInterrupted, words.Count(c.printed, "record"))
		}
	}
	err = errors.Join(err, c.leaveGroup(life, err != nil || cmd.Context().Err() != nil))
	end()
	client.Close()
	return err
}

func (c *consumer) partition(number int32) kafka.TopicPartition {
	return kafka.TopicPartition{Topic: c.topic.name, Partition: number}
}

func (c *consumer) done() bool {
	return c.count > 0 && c.printed == c.count || c.toEnd && len(c.next) == 0
}

func (c *consumer) copyTo(ctx context.Context, out io.Writer) error {
	terminal, progressed := isTerminal(out), time.Now()
	for !c.done() {
		poll, cancel := context.WithTimeout(ctx, lull)
		fetches := c.client.PollRecords(poll, maxPollRecords)
		cancel()
		records := fetches.Records()
		if err := cmp.Or(ctx.Err(), c.print(ctx, out, records, terminal), c.fetchError(fetches)); err != nil {
			return err
		}
		if !c.toEnd || len(records) > 0 || c.skipGaps(ctx) {
			progressed = time.Now()
		} else if time.Since(progressed) > c.timeout {
			return fmt.Errorf("no record came for %v, with %s short of the end; see `broker status`, or raise --timeout", c.timeout, words.Count(len(c.next), "partition"))
		}
	}
	return nil
}

// print lets a group commit a record only once it is written.
func (c *consumer) print(ctx context.Context, out io.Writer, records []*kgo.Record, terminal bool) error {
	var text bytes.Buffer
	var passed []*kgo.Record
	for _, r := range records {
		if c.done() {
			break
		}
		p := c.partition(r.Partition)
		if c.advance(p, r.Offset+1); c.toEnd && r.Offset >= c.ends[p] {
			c.pause(p) // Or a busy partition would leave no lull for the others.
			continue
		}
		if passed = append(passed, r); r.Attrs.IsControl() {
			continue
		}
		if c.printed++; !c.json {
			c.format.print(&text, r, terminal)
		} else if err := printJSONRecord(&text, r); err != nil {
			return err
		}
	}
	if err := writeUnlessStopped(ctx, out, text.Bytes()); err != nil {
		return err
	}
	c.client.MarkCommitRecords(passed...)
	return nil
}

// writeUnlessStopped heeds ctx even if nobody reads out, as behind a pager. A
// write that it gives up on ends with the process.
func writeUnlessStopped(ctx context.Context, out io.Writer, text []byte) error {
	if len(text) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	written := make(chan error, 1)
	go func() {
		_, err := out.Write(text)
		written <- err
	}()
	select {
	case err := <-written:
		return err
	case <-ctx.Done():
	}
	select { // A reader may have seen the text, and sent the signal for that reason.
	case err := <-written:
		return err
	case <-time.After(lull):
		return ctx.Err()
	}
}

// fetchError returns the first error that waiting will not cure.
func (c *consumer) fetchError(fetches kgo.Fetches) error {
	for _, failure := range fetches.Errors() {
		code, refused := errors.AsType[*kerr.Error](failure.Err)
		_, inGroup := errors.AsType[*kgo.ErrGroupSession](failure.Err)
		switch {
		case errors.Is(failure.Err, context.DeadlineExceeded), errors.Is(failure.Err, context.Canceled):
		case errors.Is(failure.Err, kerr.UnknownTopicID), errors.Is(failure.Err, kerr.UnknownTopicOrPartition):
			return c.topicGone()
		case inGroup && (!refused || code.Retriable || code == kerr.UnknownMemberID || code == kerr.IllegalGeneration): // The client joins again.
		default:
			return cannot("read topic", c.topic.name, failure.Err, "")
		}
	}
	return nil
}
