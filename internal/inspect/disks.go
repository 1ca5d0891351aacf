package inspect

import (
	"fmt"

	"highwater/internal/words"
)

// crowdedPercent is how much of a volume may be used without remark.
const crowdedPercent = 90

// UsedPercent is how much of the volume is taken, by whomever, or Unknown.
func (d Disk) UsedPercent() int {
	if d.TotalBytes <= 0 {
		return Unknown
	}
	return int(100 * float64(d.TotalBytes-d.UsableBytes) / float64(d.TotalBytes))
}

func disksOf(b *broker) (disks []Disk) {
	if b.own == nil {
		return nil
	}
	for _, d := range b.own.Disks {
		disk := Disk{Path: d.Path, State: DiskOK, Error: d.Failure, TotalBytes: d.TotalBytes, UsableBytes: d.UsableBytes, LogBytes: d.LogBytes}
		switch {
		case d.Failure != "":
			disk.State = DiskFailed
		case d.Hung:
			disk.State = DiskHung
		case d.Full:
			disk.State = DiskFull
		}
		disks = append(disks, disk)
	}
	return disks
}

const (
	replaceDisk = "repair or replace the disk of node %d, and restart it"
	checkDisk   = "check the disk of node %d; it is used again as soon as it answers"
	makeRoom    = "make room on node %d: grow the volume, lower retention, or delete records or topics"
)

// diskProblems are no worse than warnings: what they do to partitions is told of those.
func diskProblems(n Node) (problems []Problem) {
	for _, d := range n.Disks {
		severity, text, advice := Warning, "", makeRoom
		switch {
		case d.State == DiskFailed:
			text, advice = "has failed: "+d.Error, replaceDisk
		case d.State == DiskHung:
			text, advice = "is on a disk that does not answer", checkDisk
		case d.State == DiskFull:
			text = "is full, and takes no more records"
		case d.UsedPercent() >= crowdedPercent:
			severity, text = Notice, fmt.Sprintf("is on a volume that is %d%% full, with %s left", d.UsedPercent(), words.Size(d.UsableBytes))
		default:
			continue
		}
		problems = append(problems, Problem{
			Severity: severity, Subject: fmt.Sprintf("%s on node %d", d.Path, n.ID),
			Text: sentences(fmt.Sprintf("directory %s on node %d %s", d.Path, n.ID, text)), Advice: sentences(fmt.Sprintf(advice, n.ID)),
		})
	}
	return problems
}
