/* fds[], cwd and root */

typedef struct fileinfo {
	string fi_name;
	string fi_dirname;
	string fi_pathname;
	loff_t fi_offset;
	string fi_fs;
	string fi_mount;
	int fi_oflags;
} fileinfo_t;

inline string __mount_point(struct path *top, struct vfsmount *mount) =
	(top->mnt = mount, top->dentry = mount->mnt_root, d_path(top));

/* Pipes, sockets and the like have no path. */
inline int __is_pathless(struct file *file) =
	file->f_path.dentry->d_parent == file->f_path.dentry &&
	file->f_path.dentry != file->f_path.mnt->mnt_root;

inline string __numbered(string kind, struct file *file) =
	strjoin(strjoin(kind, lltostr(file->f_inode->i_ino)), "]");

inline int __has_format(struct file *file, int format) = (file->f_inode->i_mode & S_IFMT) == format;

/* Pipes and sockets are named as in /proc. */
inline string __name_of(struct file *file) =
	__is_pathless(file) && (__has_format(file, S_IFIFO) || __has_format(file, S_IFSOCK)) ?
		__numbered(__has_format(file, S_IFIFO) ? "pipe:[" : "socket:[", file) :
		stringof(file->f_path.dentry->d_name.name);

translator fileinfo_t < struct file *file > {
	fi_name = file ? __name_of(file) : "<none>";
	fi_dirname = file && !__is_pathless(file) ? dirname(d_path(&file->f_path)) : "<none>";
	fi_pathname = !file ? "<none>" : __is_pathless(file) ? __name_of(file) : d_path(&file->f_path);
	fi_offset = file ? file->f_pos : 0;
	fi_fs = file ? stringof(file->f_path.dentry->d_sb->s_type->name) : "<none>";
	fi_mount = file && !__is_pathless(file) ?
		 __mount_point(alloca(sizeof(struct path)), file->f_path.mnt) : "<none>";
	fi_oflags = file ? file->f_flags : 0;
};

inline struct file *__open_file(struct files_struct *files, unsigned int fd) =
	files && fd < files->fdt->max_fds ? files->fdt->fd[fd] : NULL;

inline fileinfo_t fds[int fd] = xlate <fileinfo_t> (__open_file(curthread->files, fd));

inline string cwd = curthread->fs ? d_path(&curthread->fs->pwd) : "<none>";
inline string root = curthread->fs ? d_path(&curthread->fs->root) : "<none>";
