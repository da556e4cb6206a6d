// Raising errors where the MPI library would have.
#pragma once

#include <array>
#include <atomic>
#include <string>

#include "shim/mpi/version.hpp"

namespace compmpi::mpi {

// MPICH reports a request's failure to MPI_COMM_WORLD or MPI_COMM_SELF rather than to its communicator, and
// does so on every look at it. Open MPI tells the communicator, once.
inline bool misdirects_request_errors() { return !is_open_mpi(); }

// Set once the program has chosen an error handler. Until then a failed call does not return.
inline std::atomic<bool> errors_may_return{false};

inline int raise(MPI_Comm comm, int error) {
  PMPI_Comm_call_errhandler(comm, error);
  return error;
}

// All but MPI_ERROR, which only the calls that complete several requests may write.
inline void copy_status(const MPI_Status& from, MPI_Status& to) {
  const int untouched = to.MPI_ERROR;
  to = from;
  to.MPI_ERROR = untouched;
}

int class_of(int error);

// An error code of class MPI_ERR_OTHER with that text. MPICH 4.0 gives such a code some other error's text,
// so there it has only one of the two. The lock must be held.
enum class Keep : bool { error_class, text };
int error_saying(const std::string& text, Keep keep);

// While it lives, looking at a failed request of `comm` disturbs no handler that the program has chosen. It
// changes nothing under the default handlers, where the failure ends the job in any case.
class QuietErrors {
 public:
  explicit QuietErrors(MPI_Comm comm) {
    if (misdirects_request_errors()) silence(comm);
  }
  ~QuietErrors() {
    if (count_ > 0) restore();
  }
  QuietErrors(const QuietErrors&) = delete;
  QuietErrors& operator=(const QuietErrors&) = delete;

 private:
  struct Saved {
    MPI_Comm comm;
    MPI_Errhandler handler;
  };

  void silence(MPI_Comm comm);
  void restore();

  std::array<Saved, 3> saved_{};
  std::size_t count_ = 0;
};

}  // namespace compmpi::mpi
