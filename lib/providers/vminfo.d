/* The vminfo provider: page faults and paging. arg0 is the increase. */

inline int __vm_has_flag[struct folio *folio, int flag] = *(unsigned long *)&folio->flags >> flag & 1;

/* A folio on its way to or from swap is locked or being written, which a buffer of direct I/O is not. */
inline int __vm_is_swapped[struct folio *folio] = __vm_has_flag[folio, vmlinux`PG_swapbacked] &&
	(__vm_has_flag[folio, vmlinux`PG_locked] || __vm_has_flag[folio, vmlinux`PG_writeback]);

inline uint64_t __vm_pages[uint64_t bytes] = (bytes + __page_size - 1) / __page_size;

this struct folio *__vm_folio;
this uint64_t __vm_count;

provider vminfo {
	probe as_fault, maj_fault, pgin, pgout, pgpgin, pgpgout, anonpgin, anonpgout, fspgin, fspgout(uint64_t increase);

	for as_fault {
		cpc:::minor_faults-all-1
		{
			fire as_fault(1);
		}
	}

	for as_fault, maj_fault {
		cpc:::major_faults-all-1
		{
			fire as_fault(1);
			fire maj_fault(1);
		}
	}

	/* While a stacked device passes a bio on, the thread has a list of bios. */
	for pgin, pgout, pgpgin, pgpgout, anonpgin, anonpgout, fspgin, fspgout {
		rawtp:block::block_bio_queue
		/!curthread->bio_list && __io_first_vector[args[0]] &&
		 (__vm_is_swapped[this->__vm_folio = __io_folio[__io_first_vector[args[0]]->bv_page]] ||
		  __io_is_cached[this->__vm_folio])/
		{
			this->__vm_count = __vm_pages[args[0]->bi_iter.bi_size];
			if (args[0]->bi_opf & 1) {
				fire pgout(1) for __scope_has_bio[args[0]];
				fire pgpgout(this->__vm_count) for __scope_has_bio[args[0]];
				if (__vm_is_swapped[this->__vm_folio])
					fire anonpgout(this->__vm_count) for __scope_has_bio[args[0]];
				else
					fire fspgout(this->__vm_count) for __scope_has_bio[args[0]];
			} else {
				fire pgin(1);
				fire pgpgin(this->__vm_count);
				if (__vm_is_swapped[this->__vm_folio])
					fire anonpgin(this->__vm_count);
				else
					fire fspgin(this->__vm_count);
			}
		}
	}
};
