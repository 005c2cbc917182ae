package registry

import (
	"crypto/sha256"
	"slices"
	"time"
	"unsafe"

	"github.com/phyauth/phyauth/models/verify"
)

const (
	keptAnswers   = 16
	keptAnswerFor = 10 * time.Second
)

// A keptAnswer holds the verdicts, or the first of them, on a request that may come again. Judged twice, its frames would be replays.
type keptAnswer struct {
	request  [sha256.Size]byte
	given    time.Time
	verdicts []verify.Verdict
}

// takeAnswer returns what is kept of the request's answer, and forgets it.
func (s *session) takeAnswer(request Request) keptAnswer {
	s.answers = slices.DeleteFunc(s.answers, func(a keptAnswer) bool { return request.Now.Sub(a.given) > keptAnswerFor })
	answer := keptAnswer{given: request.Now}
	if len(s.answers) > 0 {
		request := sha256.Sum256(request.Encoded)
		if i := slices.IndexFunc(s.answers, func(a keptAnswer) bool { return a.request == request }); i >= 0 {
			answer = s.answers[i]
			s.answers = slices.Delete(s.answers, i, i+1)
		}
	}
	return answer
}

func (s *session) keepAnswer(request Request, given time.Time, verdicts []verify.Verdict) {
	if len(s.answers) == keptAnswers {
		s.answers = slices.Delete(s.answers, 0, 1)
	}
	s.answers = append(s.answers, keptAnswer{sha256.Sum256(request.Encoded), given, slices.Clone(verdicts)})
}

func (s *session) size() int {
	size := s.Size()
	for _, answer := range s.answers {
		size += len(answer.verdicts) * int(unsafe.Sizeof(verify.Verdict{}))
	}
	return size
}
