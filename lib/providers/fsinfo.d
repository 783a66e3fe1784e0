/*
 * The fsinfo provider: operations on files, in any file system. Those on an open file fire as their
 * system call returns. Those on a name fire as the kernel checks them, just before it acts.
 */

struct __fs_call {
	uint64_t began;
	struct file *file;
};

self struct __fs_call __fs_call;
self struct file *__fs_destination;
this struct __fs_call __fs_ended;

inline int __fs_begin[int fd] = (self->__fs_call.file = __open_file(curthread->files, fd),
	self->__fs_call.began = timestamp, 1);

/* Moves the call to this->__fs_ended, and gives its file. */
inline struct file *__fs_end = (this->__fs_ended = self->__fs_call, self->__fs_call = 0, this->__fs_ended.file);

inline uint64_t __fs_time = timestamp - this->__fs_ended.began;

inline struct __io_request *__fs_named[uintptr_t dentry] = (
	this->__io_now = xlate<struct __io_request>((uint64_t)0), this->__io_now.dentry = (struct dentry *)dentry,
	&this->__io_now);

provider fsinfo {
	probe open, close, read, write, fsync, readdir, seek, ioctl, map
		(struct file *file, int64_t result, uint64_t time) : (fileinfo_t *file, int64_t result, uint64_t time);

	probe create, remove, mkdir, rmdir, rename, link, symlink, readlink, getattr, setattr
		(struct __io_request *file, int64_t result, uint64_t time) :
		(fileinfo_t *file, int64_t result, uint64_t time);

	for read {
		syscall::read:entry, syscall::readv:entry, syscall::pread*:entry
		{
			__fs_begin[arg0];
		}

		syscall::read:return, syscall::readv:return, syscall::pread*:return
		/__fs_end && !errno/
		{
			fire read(this->__fs_ended.file, arg0, __fs_time);
		}
	}

	for write {
		syscall::write:entry, syscall::writev:entry, syscall::pwrite*:entry
		{
			__fs_begin[arg0];
		}

		syscall::write:return, syscall::writev:return, syscall::pwrite*:return
		/__fs_end && !errno/
		{
			fire write(this->__fs_ended.file, arg0, __fs_time);
		}
	}

	for read, write {
		syscall::copy_file_range:entry, syscall::splice:entry
		{
			__fs_begin[arg0];
			self->__fs_destination = __open_file(curthread->files, arg2);
		}

		syscall::sendfile*:entry
		{
			__fs_begin[arg1];
			self->__fs_destination = __open_file(curthread->files, arg0);
		}

		syscall::copy_file_range:return, syscall::splice:return, syscall::sendfile*:return
		{
			if (__fs_end && self->__fs_destination && !errno) {
				fire read(this->__fs_ended.file, arg0, __fs_time);
				fire write(self->__fs_destination, arg0, __fs_time);
			}
			self->__fs_destination = NULL;
		}
	}

	for fsync {
		syscall::fsync:entry, syscall::fdatasync:entry
		{
			__fs_begin[arg0];
		}

		syscall::fsync:return, syscall::fdatasync:return
		/__fs_end/
		{
			fire fsync(this->__fs_ended.file, errno, __fs_time);
		}
	}

	for readdir {
		syscall::getdents*:entry
		{
			__fs_begin[arg0];
		}

		syscall::getdents*:return
		/__fs_end/
		{
			fire readdir(this->__fs_ended.file, errno, __fs_time);
		}
	}

	for seek {
		syscall::lseek:entry
		{
			__fs_begin[arg0];
		}

		syscall::lseek:return
		/__fs_end/
		{
			fire seek(this->__fs_ended.file, errno, __fs_time);
		}
	}

	for ioctl {
		syscall::ioctl:entry
		{
			__fs_begin[arg0];
		}

		syscall::ioctl:return
		/__fs_end/
		{
			fire ioctl(this->__fs_ended.file, errno, __fs_time);
		}
	}

	for map {
		syscall::mmap*:entry
		/!(arg3 & MAP_ANONYMOUS)/
		{
			__fs_begin[arg4];
		}

		syscall::mmap*:return
		/__fs_end/
		{
			fire map(this->__fs_ended.file, errno, __fs_time);
		}
	}

	for open {
		syscall::open:entry, syscall::openat*:entry, syscall::creat:entry
		{
			__fs_begin[-1];
		}

		syscall::open:return, syscall::openat*:return, syscall::creat:return
		/(__fs_end, this->__fs_ended.began) && !errno/
		{
			fire open(__open_file(curthread->files, arg0), 0, __fs_time);
		}
	}

	/* Afterwards there would be no file to describe. */
	for close {
		syscall::close:entry
		/__open_file(curthread->files, arg0)/
		{
			fire close(__open_file(curthread->files, arg0), 0, 0);
		}
	}

	for create {
		fbt:vmlinux:security_inode_create:entry { fire create(__fs_named[arg1], 0, 0); }
	}

	for remove {
		fbt:vmlinux:security_inode_unlink:entry { fire remove(__fs_named[arg1], 0, 0); }
	}

	for mkdir {
		fbt:vmlinux:security_inode_mkdir:entry { fire mkdir(__fs_named[arg1], 0, 0); }
	}

	for rmdir {
		fbt:vmlinux:security_inode_rmdir:entry { fire rmdir(__fs_named[arg1], 0, 0); }
	}

	for rename {
		fbt:vmlinux:security_inode_rename:entry { fire rename(__fs_named[arg1], 0, 0); }
	}

	for link {
		fbt:vmlinux:security_inode_link:entry { fire link(__fs_named[arg2], 0, 0); }
	}

	for symlink {
		fbt:vmlinux:security_inode_symlink:entry { fire symlink(__fs_named[arg1], 0, 0); }
	}

	for readlink {
		fbt:vmlinux:security_inode_readlink:entry { fire readlink(__fs_named[arg0], 0, 0); }
	}

	for getattr {
		fbt:vmlinux:security_inode_getattr:entry { fire getattr(__fs_named[(uintptr_t)args->path->dentry], 0, 0); }
	}

	for setattr {
		fbt:vmlinux:security_inode_setattr:entry { fire setattr(__fs_named[(uintptr_t)args->dentry], 0, 0); }
	}
};
