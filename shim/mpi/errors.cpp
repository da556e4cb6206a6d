#include "shim/mpi/errors.hpp"

#include <map>

namespace compmpi::mpi {

int class_of(int error) {
  int error_class = MPI_ERR_UNKNOWN;
  PMPI_Error_class(error, &error_class);
  return error_class;
}

int error_saying(const std::string& text) {
  static auto* const codes = new std::map<std::string, int>;
  const auto [entry, is_new] = codes->try_emplace(text, MPI_ERR_OTHER);
  if (is_new) {
    PMPI_Add_error_code(MPI_ERR_OTHER, &entry->second);
    PMPI_Add_error_string(entry->second, text.substr(0, MPI_MAX_ERROR_STRING - 1).c_str());
  }
  return entry->second;
}

void QuietErrors::silence(MPI_Comm comm) {
  // Returns whether the handler was the fatal one.
  const auto replace = [this](MPI_Comm target, bool even_if_fatal) {
    MPI_Errhandler handler = MPI_ERRORS_RETURN;
    PMPI_Comm_get_errhandler(target, &handler);
    const bool fatal = handler == MPI_ERRORS_ARE_FATAL;
    if (handler != MPI_ERRORS_RETURN && (!fatal || even_if_fatal)) {
      saved_[count_++] = {target, handler};
      native.Comm_set_errhandler(target, MPI_ERRORS_RETURN);
    }
    return fatal;
  };
  const bool survivable = !replace(comm, false);
  if (comm != MPI_COMM_WORLD) replace(MPI_COMM_WORLD, survivable);
  replace(MPI_COMM_SELF, false);
}

void QuietErrors::restore() {
  for (std::size_t i = 0; i < count_; ++i) {
    native.Comm_set_errhandler(saved_[i].comm, saved_[i].handler);
    PMPI_Errhandler_free(&saved_[i].handler);
  }
}

}  // namespace compmpi::mpi
