package sim

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

var (
	seedList    = flag.String("seeds", "1-6", "the seeds to run, as in 7 or 1-100,250; one may be listed again")
	maxFailures = flag.Int("failures", 10, "begin no further seed after this many have failed")
	patience    = flag.Duration("patience", 30*time.Second, "for how much real time a seed's fake clock may stand still")
	oneSeed     = flag.String("seed", "", "run this seed in the test's own process, as for a debugger or a profile")
)

// reportPrefix marks the line on which a seed's process hands over its Report.
const reportPrefix = "report: "

// TestSeeds gives each seed a process of its own. So a panic or a stuck clock
// fails only its seed, by name, and memory does not grow with the range.
func TestSeeds(t *testing.T) {
	if *oneSeed != "" {
		runHere(t)
		return
	}
	seeds, err := parseSeeds(*seedList)
	if err != nil {
		t.Fatal(err)
	}
	var (
		mu      sync.Mutex
		total   Report
		failed  []string
		workers sync.WaitGroup
	)
	next := func() (seed uint64, ok bool) {
		mu.Lock()
		defer mu.Unlock()
		if ok = len(seeds) > 0 && len(failed) < *maxFailures; ok {
			seed, seeds = seeds[0], seeds[1:]
		}
		return seed, ok
	}
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for seed, ok := next(); ok; seed, ok = next() {
				report, output, err := runApart(t, seed)
				mu.Lock()
				total.Add(report)
				if err != nil {
					failed = append(failed, fmt.Sprint(seed))
					t.Errorf("seed %d failed (%v); repeat it with: make simulate SEEDS=%[1]d,%[1]d,%[1]d\n%[3]s", seed, err, output)
				} else if total.Seeds%100 == 0 {
					t.Logf("%d seeds done", total.Seeds)
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	t.Logf("\n%v", total)
	if len(failed) > 0 {
		t.Errorf("failed seeds: %s; not run: %d", strings.Join(failed, ","), len(seeds))
	}
}

func runApart(t *testing.T, seed uint64) (report Report, output []byte, err error) {
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestSeeds$", "-test.timeout=10m",
		fmt.Sprint("-patience=", *patience), fmt.Sprint("-seed=", seed))
	// One processor is the cheapest, and makes the order of goroutines vary least.
	child.Env = append(os.Environ(), "GOMAXPROCS=1", "GOGC=400")
	all, err := child.CombinedOutput()
	report.Seeds = 1
	for line := range bytes.Lines(all) {
		if text, found := bytes.CutPrefix(line, []byte(reportPrefix)); !found {
			output = append(output, line...)
		} else if bad := json.Unmarshal(text, &report); bad != nil {
			return report, all, bad
		}
	}
	return report, output, err
}

func runHere(t *testing.T) {
	seed, err := strconv.ParseUint(*oneSeed, 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	Run(t, seed, *patience, func(report Report) {
		text, _ := json.Marshal(report) // It is only numbers and maps of them.
		fmt.Printf("%s%s\n", reportPrefix, text)
	})
}

func parseSeeds(list string) (seeds []uint64, err error) {
	const most = 10_000_000
	for part := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, badFirst := strconv.ParseUint(from, 10, 64)
		last, badLast := strconv.ParseUint(to, 10, 64)
		if badFirst != nil || badLast != nil || last < first || last-first >= most {
			return nil, fmt.Errorf("%q is neither a seed nor a range of them, such as 1-100", part)
		}
		for i := range last - first + 1 {
			seeds = append(seeds, first+i)
		}
	}
	return seeds, nil
}
