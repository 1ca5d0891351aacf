package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"highwater/test/proc"
)

const (
	toolRecordBytes = 1024
	toolRecords     = bytesPerTurn / toolRecordBytes
)

// The tools' summaries, with the count of records and the MiB a second. The
// consumer's rate is the one that leaves out the time to join its group.
var (
	producerSummary = regexp.MustCompile(`(?m)^(\d+) records sent, .*\(([\d.]+) MB/sec\).*99\.9th`)
	consumerSummary = regexp.MustCompile(`(?m)^\d(?:[^,\n]+, ){4}(\d+), (?:[^,\n]+, ){3}([\d.]+), `)
)

// toolsRow loads both brokers with Kafka's own tools, at their defaults: the
// producer is idempotent, with acks=all and batches of 16 KiB.
func toolsRow(ctx context.Context, p *pair) ([]line, error) {
	classPath, err := proc.FetchKafka()
	if err != nil {
		return nil, err
	}
	// A payload from a file spares the tool making up each record.
	tools := kafkaTools{string(classPath), filepath.Join(p.ours.Nodes[0].Dir, "payload")}
	if err := os.WriteFile(tools.payload, bytes.Repeat([]byte("x"), toolRecordBytes), 0o644); err != nil {
		return nil, err
	}
	ours, kafka := tools.turn(p.ours), tools.turn(p.kafka)
	if err := p.warmUp(ctx, kafka); err != nil {
		return nil, err
	}
	figures, err := p.takeTurns(ctx, ours, kafka)
	if err != nil {
		return nil, err
	}
	lines := []line{
		{figure: "CPU per GiB from ProducerPerformance", unit: "s", ofKafka: atMost(0.5)},
		{figure: "throughput that it reports", unit: "MiB/s"},
		{figure: "CPU per GiB to ConsumerPerformance", unit: "s", ofKafka: atMost(0.7)},
		{figure: "throughput that it reports", unit: "MiB/s"},
	}
	for i := range lines {
		lines[i].broker, lines[i].kafka = figures[0][i], figures[1][i]
	}
	return lines, nil
}

type kafkaTools struct{ classPath, payload string }

// turn produces to a new topic and consumes it.
func (k kafkaTools) turn(r rig) func(context.Context) ([]float64, error) {
	lend := r.host()
	return func(ctx context.Context) (figures []float64, err error) {
		err = lend(ctx, func(ctx context.Context, s subject) error {
			produced, err := k.run(ctx, s, producerSummary, "ProducerPerformance", "--throughput", "-1", "--payload-file", k.payload)
			if err != nil {
				return err
			}
			if err := r.wantEnd(ctx, s.topic, toolRecords); err != nil {
				return err
			}
			consumed, err := k.run(ctx, s, consumerSummary, "ConsumerPerformance", "--group", s.topic, "--timeout", "60000")
			figures = slices.Concat(produced, consumed)
			return err
		})
		return figures, err
	}
}

// run returns the broker's CPU seconds per GiB, and the tool's MiB a second.
func (k kafkaTools) run(ctx context.Context, s subject, summary *regexp.Regexp, tool string, flags ...string) ([]float64, error) {
	cmd := exec.CommandContext(ctx, "java", slices.Concat([]string{
		"-Xmx512M", "-Duser.language=en", "-Duser.country=US", "-cp", k.classPath, "org.apache.kafka.tools." + tool,
		"--bootstrap-server", s.address, "--topic", s.topic, "--num-records", strconv.Itoa(toolRecords),
	}, flags)...)
	var output []byte
	c, err := s.spend(func() (err error) {
		output, err = cmd.CombinedOutput()
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", tool, err, output)
	}
	match := summary.FindStringSubmatch(string(output))
	if match == nil || match[1] != strconv.Itoa(toolRecords) {
		return nil, fmt.Errorf("%s did not report %d records:\n%s", tool, toolRecords, output)
	}
	rate, err := strconv.ParseFloat(match[2], 64)
	return []float64{c.cpu.Seconds() * gib / bytesPerTurn, rate}, err
}
